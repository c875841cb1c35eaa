// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/config.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/events/probe.h"

#define RING_BYTES (4 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define STACK_BYTES (512 * KIB)

/* Without a PMU in the upper half of a generic event's config, the kernel takes each CPU's own. */
static struct sampletop_event event_of(const struct perf_event_attr *attr)
{
	return (struct sampletop_event){
		.type = attr->type,
		.config = event_is_generic(attr) ? (uint32_t)attr->config : attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.flags = (attr->exclude_user ? SAMPLETOP_EVENT_EXCLUDE_USER : 0) |
			 (attr->exclude_kernel ? SAMPLETOP_EVENT_EXCLUDE_KERNEL : 0) |
			 (attr->exclude_host ? SAMPLETOP_EVENT_EXCLUDE_HOST : 0) |
			 (attr->exclude_guest ? SAMPLETOP_EVENT_EXCLUDE_GUEST : 0),
	};
}

static bool check_events(const struct event_list *events, struct error *err)
{
	const struct event_group *group = events->groups.at;

	vec_for_each(other, &events->groups)
		if (other != group && !other->is_copy)
			return error_usage(err, "the module samples one event or one {group}; for "
						"several, use --backend perf");
	if (group->metrics.count)
		return error_usage(err, "cannot sample topdown; count it with --count topdown");
	if (group->members.count > 1 + SAMPLETOP_MAX_COUNTERS)
		return error_usage(err, "the module reads at most %d events beside the sampled one",
				   SAMPLETOP_MAX_COUNTERS);
	vec_for_each(member, &group->members) {
		if (events->groups.count > 1 && event_is_hardware(member) &&
		    !event_is_generic(&member->attr))
			return error_set(err,
					 "the module samples only generic events on several PMUs; "
					 "name one for %s, as in %s, or use --backend perf",
					 member->typed, member->name);
		if (member->attr.precise_ip && !member->most_precise)
			return error_usage(err,
					   "the module cannot sample %s precisely at a set level; "
					   "use :P for the highest, or --backend perf",
					   member->name);
	}
	return true;
}

static bool choose_rate(struct sampletop_config *config, const struct capture_options *options,
			const struct event_spec *leader, const struct sampletop_info *info,
			struct error *err)
{
	uint64_t rate = options->frequency, period = options->period;

	if (leader->attr.sample_period) {
		rate = leader->attr.freq ? leader->attr.sample_freq : 0;
		period = leader->attr.freq ? 0 : leader->attr.sample_period;
	}
	if (rate == FREQUENCY_MAX)
		rate = info->max_rate;
	if (rate > info->max_rate)
		return error_set(err, "the module samples at %u Hz at most; lower -F",
				 info->max_rate);
	if (period && event_is_time(leader) &&
	    (period < SEC / info->max_rate || period > SEC / info->min_rate))
		return error_set(err, "the module's timer takes periods from %s to %s; -c gives %s",
				 text_duration(SEC / info->max_rate).text,
				 text_duration(SEC / info->min_rate).text,
				 text_duration(period).text);
	config->rate = rate;
	config->period = period;
	return true;
}

static void choose_events(struct sampletop_config *config, const struct event_group *group,
			  const struct sampletop_info *info)
{
	const struct event_spec *leader = group->members.at;

	if (event_is_time(leader)) {
		config->flags |= (leader->attr.exclude_user ? SAMPLETOP_EXCLUDE_USER : 0) |
				 (leader->attr.exclude_kernel ? SAMPLETOP_EXCLUDE_KERNEL : 0);
	} else {
		config->flags |= SAMPLETOP_ON_OVERFLOW;
		config->event = event_of(&leader->attr);
		if (leader->most_precise && info->features & SAMPLETOP_HAS_PRECISE)
			config->event.flags |= SAMPLETOP_EVENT_PRECISE;
	}
	config->nr_counters = group->members.count - 1;
	for (unsigned i = 0; i < config->nr_counters; i++)
		config->counters[i] = event_of(&group->members.at[i + 1].attr);
}

const char *kmod_guest_obstacle(const struct sampletop_info *info)
{
	if (ARCH_HOST == ARCH_ARM64)
		return "they are read on x86-64 only";
	if (info->features & SAMPLETOP_KVM_WITHHOLDS)
		return "from Linux 6.18, KVM lets only its own modules read a guest";
	if (!(info->features & SAMPLETOP_HAS_GUESTS))
		return "this kernel has no KVM";
	if (!(info->features & SAMPLETOP_HAS_GUEST_STATE))
		return "the loaded module is too old; rebuild and reload it";
	if (!(info->features & SAMPLETOP_HAS_KERNEL_ADDRESSES))
		return "the module shows them only with CAP_SYSLOG, and kernel.kptr_restrict below 2";
	return NULL;
}

static void choose_contents(struct sampletop_config *config, const struct capture_options *options,
			    const struct sampletop_info *info)
{
	if (options->off_cpu)
		config->flags |= SAMPLETOP_SWITCHES;
	if (options->off_cpu && info->features & SAMPLETOP_HAS_WAKEUPS)
		config->flags |= SAMPLETOP_WAKEUPS;
	if (options->guest_stacks && !kmod_guest_obstacle(info))
		config->flags |= SAMPLETOP_GUEST_STATE;
	if (options->call_graph == CALL_GRAPH_NONE)
		return;
	config->flags |= SAMPLETOP_KERNEL_CHAIN;
	config->user_stack = options->call_graph == CALL_GRAPH_FP ? SAMPLETOP_STACK_CHAIN
								  : SAMPLETOP_STACK_BYTES;
	if (config->user_stack == SAMPLETOP_STACK_BYTES &&
	    info->features & SAMPLETOP_HAS_STACK_EXTRAS)
		config->flags |= SAMPLETOP_STACK_EXTRAS;
}

static void choose_target(struct sampletop_config *config, const struct target *target,
			  const struct sampletop_info *info)
{
	if (target_is_cgroup(target)) {
		config->target = SAMPLETOP_TARGET_CGROUP;
		config->cgroup_fd = target->cgroup_fd;
	} else if (target_is_tasks(target)) {
		config->target = SAMPLETOP_TARGET_TASKS;
		config->max_tasks = CLAMP(4 * target->places.count, 32768, info->max_tasks);
	}
}

static bool refuse_config(const struct sampletop_config *config, const struct event_group *group,
			  struct error *err)
{
	const char *name = group->members.at->typed;
	const char *rest = config->nr_counters ? " and its group" : "";

	if (errno == ENOMEM || !(config->flags & SAMPLETOP_ON_OVERFLOW || config->nr_counters))
		return error_errno(err, "cannot set up the module");
	if (errno == EBUSY)
		return error_set(err, "cannot sample %s%s: the PMU has too few free counters; %s",
				 name, rest, event_probe_remedy());
	if (errno == EOPNOTSUPP)
		return error_set(err, "the module cannot sample %s%s; try --backend perf", name,
				 rest);
	return error_set(err, "cannot sample %s%s: %s", name, rest,
			 event_refusal(group->members.at, errno));
}

static bool refuse_rings(int number, struct error *err)
{
	if (number == EDQUOT)
		return error_set(err, "the module's rings would pass this user's limit on locked "
				      "memory; end other profilers, or raise ulimit -l");
	if (number == ENOSPC)
		return error_set(err,
				 "the module's rings would pass its limit; end other profilers, "
				 "or raise /sys/module/sampletop/parameters/max_ring_mb");
	errno = number;
	return error_errno(err, "cannot map the module's rings");
}

/* Returns whether any event had counted in guests, and so may open now. */
static bool exclude_guests(struct sampletop_config *config, const struct event_group *group)
{
	bool changed = false;

	for (size_t i = 0; i < group->members.count; i++) {
		const struct event_spec *member = &group->members.at[i];
		struct sampletop_event *event = i ? &config->counters[i - 1] : &config->event;

		if (!event_is_hardware(member) || !event_refuses_guests(&member->attr, errno) ||
		    event->flags & SAMPLETOP_EVENT_EXCLUDE_GUEST)
			continue;
		event->flags |= SAMPLETOP_EVENT_EXCLUDE_GUEST;
		changed = true;
	}
	return changed;
}

static bool send_config(const struct kmod_device *device, struct sampletop_config *config,
			const struct cpuset *cpus)
{
	struct sampletop_config request = *config;

	request.cpus = (uintptr_t)cpus->words;
	request.cpus_bytes = sizeof(cpus->words);
	return !ioctl(device->fd, SAMPLETOP_IOC_CONFIGURE, &request);
}

/* A context never frees its rings, so each try at a smaller size opens a new context. */
static bool configure(struct kmod_device *device, struct sampletop_config *config,
		      const struct event_group *group, const struct cpuset *cpus, struct error *err)
{
	size_t size = RING_BYTES;

	while (size * cpuset_count(cpus) > ALL_RINGS_BYTES && size > device->info.min_ring_bytes)
		size /= 2;
	for (;; size /= 2) {
		config->stack_bytes = MIN(STACK_BYTES, size / 2);
		while (!send_config(device, config, cpus))
			if (!exclude_guests(config, group))
				return refuse_config(config, group, err);
		if (kmod_device_add_rings(device, cpus, size))
			return true;
		if ((errno != EDQUOT && errno != ENOSPC && errno != ENOMEM) ||
		    size <= device->info.min_ring_bytes)
			return refuse_rings(errno, err);
		kmod_device_close(device);
		if (!kmod_device_open(device, err))
			return false;
	}
}

static bool add_tasks(const struct kmod_device *device, const struct target *target,
		      struct error *err)
{
	struct sampletop_task task = {
		.flags = (!target_is_threads(target) ? SAMPLETOP_TASK_PROCESS : 0) |
			 (target_starts_at_exec(target) ? SAMPLETOP_TASK_ON_EXEC : 0),
	};

	vec_for_each(id, &target->ids) {
		task.pid = *id;
		/* One that has ended since it was checked is like one that ends later. */
		if (ioctl(device->fd, SAMPLETOP_IOC_ADD_TASK, &task) && errno != ESRCH)
			return error_errno(err, "the module cannot follow pid %d", *id);
	}
	return true;
}

bool kmod_config_apply(struct kmod_device *device, const struct source_setup *setup,
		       const struct event_list *events, struct sampletop_config *config,
		       struct error *err)
{
	const struct event_group *group = events->groups.at;
	struct cpuset cpus = { 0 };

	*config = (struct sampletop_config){ 0 };
	if (!kmod_device_open(device, err) || !check_events(events, err) ||
	    !choose_rate(config, setup->options, group->members.at, &device->info, err))
		return false;
	vec_for_each(copy, &events->groups)
		cpuset_for_each(cpu, &setup->target->cpus)
			if (cpuset_has(&copy->cpus, cpu))
				cpuset_add(&cpus, cpu);
	if (!cpuset_count(&cpus))
		return error_set(err, "none of the chosen CPUs has %s", group->members.at->name);
	choose_events(config, group, &device->info);
	choose_contents(config, setup->options, &device->info);
	choose_target(config, setup->target, &device->info);
	return configure(device, config, group, &cpus, err) &&
	       (!target_is_tasks(setup->target) || add_tasks(device, setup->target, err));
}

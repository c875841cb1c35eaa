// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/probe.h"

#include <sched.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "capture/vm/vm.h"

enum {
	PRECISE_MAX = 3
};

struct descriptors {
	int *at;
	size_t count, capacity;
};

const char *event_probe_remedy(void)
{
	if (file_read_number(0, "/proc/sys/kernel/nmi_watchdog") > 0)
		return "the NMI watchdog holds one; use fewer events, or free it with: sudo sysctl kernel.nmi_watchdog=0";
	return "use fewer events, or end whatever else holds counters";
}

bool event_probe_has_guests(const struct target *target)
{
	struct vcpu_list vcpus = { 0 };
	bool found = false;

	/* Each VM holds a reference to its vendor's module. */
	if (!target_is_tasks(target))
		return file_read_number(0, "/sys/module/kvm_intel/refcnt") > 0 ||
		       file_read_number(0, "/sys/module/kvm_amd/refcnt") > 0;
	if (!vm_kvm_is_loaded())
		return false;
	for (size_t i = 0; !found && i < target->places.count; i++)
		if (!i || target->places.at[i].pid != target->places.at[i - 1].pid)
			found = vm_examine(target->places.at[i].pid, &vcpus);
	vec_free(&vcpus);
	return found;
}

static int probe_open(const struct perf_event_attr *attr, unsigned cpu, int leader)
{
	return target_open_event(&(struct target){ .kind = TARGET_THREADS },
				 &(struct target_place){ 0 }, attr, (int)cpu, leader);
}

/* 0 or errno. */
static int probe_try(const struct perf_event_attr *attr, unsigned cpu)
{
	AUTO_CLOSE int fd = probe_open(attr, cpu, -1);

	return fd < 0 ? errno : 0;
}

static unsigned probe_first_online(struct cpuset cpus)
{
	struct cpuset online;
	struct error ignored;

	if (cpuset_read(&online, CPUSET_ONLINE, &ignored))
		cpuset_intersect(&cpus, &online);
	return cpuset_next(&cpus, 0);
}

bool event_probe_adjust(struct perf_event_attr *attr, bool most_precise, const struct cpuset *cpus)
{
	unsigned cpu = probe_first_online(*cpus);
	struct perf_event_attr imprecise = *attr;
	bool host_only = false;

	imprecise.precise_ip = 0;
	if (event_refuses_guests(&imprecise, probe_try(&imprecise, cpu))) {
		imprecise.exclude_guest = 1;
		attr->exclude_guest = host_only = !probe_try(&imprecise, cpu);
	}
	if (most_precise)
		for (attr->precise_ip = PRECISE_MAX; attr->precise_ip && probe_try(attr, cpu);)
			attr->precise_ip--;
	return host_only;
}

/* Pins the first `count` members to this CPU's PMU. Returns their leader, or -1 if none opens. */
static int probe_pin(const struct event_spec *members, size_t count, unsigned cpu,
		     struct descriptors *opened)
{
	int leader = -1;

	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = members[i].attr;

		attr.sample_period = attr.freq = attr.precise_ip = attr.exclude_user = 0;
		attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = 1;
		attr.pinned = !i;

		int fd = probe_open(&attr, cpu, leader);

		if (fd < 0)
			return -1; /* opening it for the target will say why */
		vec_push(opened, fd);
		leader = i ? leader : fd;
	}
	ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	return leader;
}

/* The copy of the first group that is pinned on this CPU during the run, or NULL. */
static const struct event_group *probe_find_pinned(const struct event_list *events, unsigned cpu)
{
	vec_for_each(group, &events->groups) {
		if (group != events->groups.at && !group->is_copy)
			break;
		if (cpuset_has(&group->cpus, cpu) && event_is_hardware(group->members.at))
			return group;
	}
	return NULL;
}

/* A thread's events go on the PMU only while it runs on their CPU, so this moves there. */
static bool probe_fits(const struct event_list *events, const struct event_group *group,
		       bool as_groups, unsigned cpu)
{
	const struct event_group *pinned = probe_find_pinned(events, cpu);
	struct descriptors opened = { 0 };
	struct cpuset only = { 0 };
	uint64_t count;

	cpuset_add(&only, cpu);
	if (sched_setaffinity(0, sizeof(only.words), (const cpu_set_t *)only.words))
		return true;
	if (pinned && pinned != group)
		probe_pin(pinned->members.at, as_groups ? pinned->members.count : 1, cpu, &opened);

	int leader =
		probe_pin(group->members.at, as_groups ? group->members.count : 1, cpu, &opened);
	/* A pinned group that found no room reads as empty. */
	bool fits = leader < 0 || read(leader, &count, sizeof(count));

	vec_for_each(fd, &opened)
		close(*fd);
	vec_free(&opened);
	return fits;
}

static bool probe_needs_pmu(const struct event_group *group)
{
	vec_for_each(member, &group->members)
		if (event_is_hardware(member) && !group->uncore)
			return true;
	return false;
}

bool event_probe_schedule(const struct event_list *events, bool as_groups,
			  const struct cpuset *cpus, struct error *err)
{
	const struct event_group *refused = NULL;
	struct cpuset affinity = { 0 };

	if (sched_getaffinity(0, sizeof(affinity.words), (cpu_set_t *)affinity.words))
		return true;
	vec_for_each(group, &events->groups) {
		struct cpuset own = *cpus;

		cpuset_intersect(&own, &group->cpus);
		if (refused || !probe_needs_pmu(group) || probe_first_online(own) == CPUSET_MAX)
			continue;
		if (!probe_fits(events, group, as_groups, probe_first_online(own)))
			refused = group;
		sched_setaffinity(0, sizeof(affinity.words), (const cpu_set_t *)affinity.words);
	}
	return !refused ||
	       error_set(err, "cannot sample %s%s: the PMU has too few free counters; %s",
			 refused->members.at->name,
			 as_groups && refused->members.count > 1 ? " and its group" : "",
			 event_probe_remedy());
}

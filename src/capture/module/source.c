// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/source.h"

#include <linux/magic.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/events/probe.h"
#include "capture/module/config.h"
#include "capture/module/record.h"
#include "capture/wakers.h"

/* How long sampling stays paused after the machine has run out of memory. */
#define OUT_OF_MEMORY_PAUSE (3 * SEC)

/* Notices that are given once a run. */
enum warning {
	WARNING_THROTTLED,
	WARNING_LATE,
	WARNING_TASKS_MISSED,
	WARNING_EVENTS_LOST,
	WARNING_SWITCHES_LOST,
	WARNING_GUEST_PROTECTED,
	WARNING_GUEST_NESTED,
	WARNING_GUEST_NOT_64_BIT,
	WARNING_GUEST_LAYOUT,
	WARNING_COUNT
};

struct kmod_source {
	struct source source;
	struct kmod_device device;
	struct sampletop_config config;
	enum call_graph call_graph;
	struct kmod_decoder decoder;
	struct outside_wakers outside_wakers;
	struct guest_task_layouts *guest_layouts; /* NULL if the module takes none */

	struct sampletop_cpu_stats *seen; /* for each ring, what has been passed on */
	uint64_t read_at;
	uint64_t paused_at;	  /* or 0 */
	uint64_t timed, overrun;  /* nanoseconds that the timers covered, and that they skipped */
	uint32_t inner_pids[256]; /* a cache of the processes whose inner pid has been passed on */
	bool warned[WARNING_COUNT];
	bool stopped;
};

static struct kmod_source *kmod_of(struct source *source)
{
	return CONTAINER_OF(source, struct kmod_source, source);
}

static bool is_first(struct kmod_source *kmod, enum warning warning)
{
	bool first = !kmod->warned[warning];

	kmod->warned[warning] = true;
	return first;
}

static bool kmod_start(struct source *source, UNUSED struct raw_batch *batch, uint64_t now,
		       struct error *err)
{
	struct kmod_source *kmod = kmod_of(source);

	kmod->read_at = now;
	if (!ioctl(kmod->device.fd, SAMPLETOP_IOC_START))
		return true;
	if (errno == EBUSY)
		return error_set(err, "cannot sample: the PMU has too few free counters; %s",
				 event_probe_remedy());
	return error_errno(err, "cannot start the module's sampler");
}

/* A process can be gone before anything reads its inner pid in /proc. */
static void add_inner_pid(struct kmod_source *kmod, struct raw_batch *batch,
			  const struct sampletop_sample *sample)
{
	uint32_t *cached = &kmod->inner_pids[sample->pid % ARRAY_SIZE(kmod->inner_pids)];

	if (sample->inner_pid == sample->pid || sample->inner_pid == SAMPLETOP_NONE ||
	    !sample->pid || *cached == sample->pid)
		return;
	*cached = sample->pid;
	raw_batch_add(batch, RAW_TASK, sample->header.time, sample->pid, sample->tid)
		->task.inner_pid = sample->inner_pid;
}

static void add_waker_names(struct kmod_source *kmod, struct raw_batch *batch,
			    const struct raw_event *wakeup)
{
	const char *thread = kmod->decoder.names[0], *process = kmod->decoder.names[1];
	uint64_t words[2];

	memcpy(words, thread, sizeof(words));
	if (outside_wakers_is_new(&kmod->outside_wakers, wakeup, map_mix(words[0], words[1])))
		outside_wakers_name(batch, wakeup, thread, process);
}

static void add_sample(struct kmod_source *kmod, struct raw_batch *batch, struct cursor record)
{
	struct raw_event event;

	if (!kmod_record_decode(&kmod->decoder, record, kmod->call_graph, &event))
		return;
	if (event.kind != RAW_SAMPLE)
		event.sample.event = 1 + kmod->config.nr_counters;
	if (event.sample.outside)
		add_waker_names(kmod, batch, &event);
	else
		add_inner_pid(kmod, batch, (const void *)record.at);
	raw_batch_add_sample(batch, &event);
}

/* LOST records and the statistics both give totals: whichever is seen first passes a loss on. */
static uint64_t take_increase(__u64 *seen, uint64_t total)
{
	uint64_t increase = sub_or_zero(total, *seen);

	*seen += increase;
	return increase;
}

static void add_losses(struct kmod_source *kmod, struct raw_batch *batch, uint64_t time,
		       struct sampletop_cpu_stats *seen, const __u64 *ticks, const __u64 *switches)
{
	for (unsigned cause = 0; cause < SAMPLETOP_LOSS_CAUSES; cause++) {
		uint64_t lost_ticks = take_increase(&seen->ticks.lost[cause], ticks[cause]);
		uint64_t lost_switches =
			take_increase(&seen->switches.lost[cause], switches[cause]);

		raw_batch_add_loss(batch, time, seen->cpu,
				   cause == SAMPLETOP_LOST_RING_FULL ? LOSS_RING_FULL
								     : LOSS_SAMPLER,
				   lost_ticks + lost_switches);
		if (lost_switches && is_first(kmod, WARNING_SWITCHES_LOST))
			raw_batch_add_notice(batch, time,
					     "Some context switches were lost, so off-cpu time "
					     "is incomplete.");
	}
}

static void add_record(struct kmod_source *kmod, struct raw_batch *batch,
		       struct sampletop_cpu_stats *seen, const struct sampletop_record *header)
{
	const struct sampletop_lost *lost = (const void *)header;

	switch (header->type) {
	case SAMPLETOP_RECORD_SAMPLE:
	case SAMPLETOP_RECORD_SWITCH_OUT:
	case SAMPLETOP_RECORD_SWITCH_IN:
	case SAMPLETOP_RECORD_WAKEUP:
		add_sample(kmod, batch, cursor_over(header, header->size));
		break;
	case SAMPLETOP_RECORD_LOST:
		add_losses(kmod, batch, header->time, seen, lost->ticks, lost->switches);
		break;
	default:
		break;
	}
}

static void drain_ring(struct kmod_source *kmod, struct raw_batch *batch, size_t index)
{
	struct kmod_ring *ring = &kmod->device.rings.at[index];
	struct cursor unread = kmod_ring_peek(ring);

	while (unread.left) {
		const struct sampletop_record *header = (const void *)unread.at;
		uint32_t size = header->size;

		add_record(kmod, batch, &kmod->seen[index], header);
		cursor_take(&unread, size);
		kmod_ring_consume(ring, size);
	}
}

static void follow_status(struct kmod_source *kmod, struct raw_batch *batch, uint64_t now)
{
	struct sampletop_status status = { 0 };

	ioctl(kmod->device.fd, SAMPLETOP_IOC_STATUS, &status);
	if (status.tasks_missed && is_first(kmod, WARNING_TASKS_MISSED))
		raw_batch_add_notice(batch, now,
				     "The module follows %s threads at most; further ones are not "
				     "sampled. Use --cgroup or -a.",
				     text_count(kmod->config.max_tasks).text);
	if (status.notices & SAMPLETOP_OUT_OF_MEMORY && !kmod->paused_at) {
		kmod->paused_at = now;
		raw_batch_add_notice(batch, now, "The machine ran out of memory: sampling paused.");
	} else if (kmod->paused_at && now - kmod->paused_at >= OUT_OF_MEMORY_PAUSE &&
		   !ioctl(kmod->device.fd, SAMPLETOP_IOC_RESUME)) {
		raw_batch_add_notice(batch, now, "Sampling resumed after %s without samples.",
				     text_duration(now - kmod->paused_at).text);
		kmod->paused_at = 0;
	}
}

static void follow_guests(struct kmod_source *kmod, struct raw_batch *batch, uint64_t now)
{
	static const struct {
		uint32_t flag;
		enum warning warning;
		const char *reason;
	} obstacles[] = {
		{ SAMPLETOP_GUEST_PROTECTED, WARNING_GUEST_PROTECTED,
		  "its registers are encrypted" },
		{ SAMPLETOP_GUEST_NESTED, WARNING_GUEST_NESTED,
		  "it was running a guest of its own" },
		{ SAMPLETOP_GUEST_NOT_64_BIT, WARNING_GUEST_NOT_64_BIT,
		  "it was not in 64-bit mode, as while it boots" },
	};
	struct guest_task_layout from;

	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++)
		if (kmod->decoder.guest_obstacles & obstacles[i].flag &&
		    is_first(kmod, obstacles[i].warning))
			raw_batch_add_notice(
				batch, now,
				"Some samples in a guest have no callers or process: %s.",
				obstacles[i].reason);
	while (!kmod->stopped && kmod->guest_layouts &&
	       guest_task_layouts_take(kmod->guest_layouts, &from)) {
		struct sampletop_guest_layout layout = { .serial = from.serial,
							 .root = from.root,
							 .current_task = from.current,
							 .pid = from.pid,
							 .group_leader = from.group_leader,
							 .tgid = from.tgid,
							 .comm = from.comm };

		if (ioctl(kmod->device.fd, SAMPLETOP_IOC_SET_GUEST, &layout) &&
		    is_first(kmod, WARNING_GUEST_LAYOUT))
			raw_batch_add_notice(
				batch, now, "The module cannot read guests' current tasks: %s.",
				errno == EPERM ? "that needs CAP_SYS_PTRACE" : strerror(errno));
	}
}

static void kmod_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct kmod_source *kmod = kmod_of(source);

	for (size_t i = 0; i < kmod->device.rings.count; i++)
		drain_ring(kmod, batch, i);
	follow_status(kmod, batch, now);
	follow_guests(kmod, batch, now);
}

static void add_handler_row(struct kmod_source *kmod, struct raw_batch *batch, uint64_t now,
			    struct sampletop_cpu_stats *seen,
			    const struct sampletop_cpu_stats *stats)
{
	uint64_t period = kmod->config.period ?: SEC / kmod->config.rate;
	struct sampler_row row = {
		.span = now - kmod->read_at,
		.calls = take_increase(&seen->ticks.calls, stats->ticks.calls),
		.total = take_increase(&seen->ticks.total_ns, stats->ticks.total_ns),
		.least = stats->ticks.min_ns,
		.greatest = stats->ticks.max_ns,
		.period = period * stats->slowdown,
		.cpu = stats->cpu,
	};

	if (row.calls)
		raw_batch_add_row(batch, now, TABLE_SAMPLER, &row, NULL);
	kmod->timed += row.calls * row.period;
	kmod->overrun += take_increase(&seen->overrun_ns, stats->overrun_ns);
}

static void read_cpu(struct kmod_source *kmod, struct raw_batch *batch, uint64_t now,
		     struct sampletop_cpu_stats *seen)
{
	struct sampletop_cpu_stats stats = { .cpu = seen->cpu };

	if (ioctl(kmod->device.fd, SAMPLETOP_IOC_CPU_STATS, &stats))
		return;

	uint64_t throttles = take_increase(&seen->throttles, stats.throttles);

	add_losses(kmod, batch, now, seen, stats.ticks.lost, stats.switches.lost);
	raw_batch_add_loss(batch, now, stats.cpu, LOSS_STACK_SHED,
			   take_increase(&seen->stacks_cut, stats.stacks_cut));
	for (unsigned cause = 0; cause < SAMPLETOP_LOSS_CAUSES; cause++)
		raw_batch_add_loss(
			batch, now, stats.cpu, LOSS_WAKEUPS,
			take_increase(&seen->wakeups.lost[cause], stats.wakeups.lost[cause]));
	raw_batch_add_loss(batch, now, stats.cpu, LOSS_THROTTLED, throttles);
	add_handler_row(kmod, batch, now, seen, &stats);
	if (throttles && is_first(kmod, WARNING_THROTTLED))
		raw_batch_add_notice(batch, now,
				     "Sampling took too much of CPU %u, so the rate was lowered "
				     "there. Each sample then weighs more.",
				     stats.cpu);
	if (stats.event_failures && is_first(kmod, WARNING_EVENTS_LOST))
		raw_batch_add_notice(batch, now,
				     "CPU %u came online, but its events could not be set up.",
				     stats.cpu);
}

static void kmod_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct kmod_source *kmod = kmod_of(source);

	for (size_t i = 0; i < kmod->device.rings.count; i++)
		read_cpu(kmod, batch, now, &kmod->seen[i]);
	kmod->read_at = now;
	if (kmod->overrun <= MAX(kmod->timed, SEC) / 10)
		return;
	if (kmod->stopped)
		raw_batch_add_notice(batch, now, "The timer came late: in all, %s have no samples.",
				     text_duration(kmod->overrun).text);
	else if (is_first(kmod, WARNING_LATE))
		raw_batch_add_notice(batch, now,
				     "The timer is coming late, as when a hypervisor takes the CPU "
				     "away. The periods that it misses have no samples.");
}

static int kmod_lists_device(struct source *source)
{
	const struct kmod_device *device = &kmod_of(source)->device;

	return device->info.features & SAMPLETOP_HAS_LISTS ? device->fd : -1;
}

static void kmod_stop(struct source *source)
{
	kmod_of(source)->stopped = true;
	ioctl(kmod_of(source)->device.fd, SAMPLETOP_IOC_STOP);
}

static void kmod_destroy(struct source *source)
{
	struct kmod_source *kmod = kmod_of(source);

	kmod_device_close(&kmod->device);
	kmod_decoder_deinit(&kmod->decoder);
	free(kmod->seen);
	free(kmod);
}

static const struct source_ops kmod_ops = {
	.start = kmod_start,
	.drain = kmod_drain,
	.read = kmod_read,
	.lists_device = kmod_lists_device,
	.stop = kmod_stop,
	.destroy = kmod_destroy,
};

static void describe_run(const struct kmod_source *kmod, const struct event_group *group,
			 struct raw_batch *batch)
{
	for (uint32_t id = 0; id < group->members.count; id++) {
		const struct event_spec *event = &group->members.at[id];
		struct event_row row = {
			.id = id,
			.flags = (event_is_time(event) ? EVENT_TIME : 0) | (id ? EVENT_MEMBER : 0),
			.frequency = kmod->config.rate,
			.period = kmod->config.period,
		};

		raw_batch_add_row(batch, 0, TABLE_EVENT, &row, (const char *[]){ event->typed });
	}
	if (kmod->config.event.flags & SAMPLETOP_EVENT_EXCLUDE_GUEST &&
	    !group->members.at->attr.exclude_guest)
		raw_batch_add_notice(batch, 0,
				     "%s is not sampled inside guests: the PMU refuses that, as it "
				     "does while a VM has been given it.",
				     group->members.at->typed);
	if (!(kmod->device.info.features & SAMPLETOP_HAS_KERNEL_ADDRESSES))
		raw_batch_add_notice(batch, 0,
				     "Kernel functions are hidden: the module shows them only with "
				     "CAP_SYSLOG, and kernel.kptr_restrict below 2.");
	if (kmod->config.user_stack == SAMPLETOP_STACK_BYTES &&
	    kmod->config.stack_bytes < 256 * KIB)
		raw_batch_add_notice(batch, 0,
				     "Memory for rings is short, so stacks are cut at %s.",
				     text_size(kmod->config.stack_bytes).text);
}

static void describe_extras(struct kmod_source *kmod, const struct source_setup *setup)
{
	if (kmod->config.flags & SAMPLETOP_WAKEUPS)
		setup->shared->run_flags |= RUN_WAKERS;
	else if (setup->options->off_cpu)
		raw_batch_add_notice(
			setup->batch, 0,
			"Wakers are not recorded: the loaded module is too old; rebuild "
			"and reload it, or use --backend perf.");
	if (kmod->config.flags & SAMPLETOP_GUEST_STATE)
		kmod->guest_layouts = setup->guest_layouts;
	else if (setup->options->guest_stacks)
		raw_batch_add_notice(setup->batch, 0,
				     "Samples in KVM guests have no callers or process: %s.",
				     kmod_guest_obstacle(&kmod->device.info));
}

static bool watch_device(const struct kmod_source *kmod, int epoll, struct error *err)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLPRI | EPOLLET };

	return !epoll_ctl(epoll, EPOLL_CTL_ADD, kmod->device.fd, &wanted) ||
	       error_errno(err, "cannot wait for " SAMPLETOP_DEVICE);
}

struct source *kmod_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err)
{
	struct kmod_source *kmod = mem_new(struct kmod_source);

	kmod->source.ops = &kmod_ops;
	kmod->call_graph = setup->options->call_graph;
	if (!kmod_config_apply(&kmod->device, setup, events, &kmod->config, err) ||
	    !watch_device(kmod, setup->epoll, err)) {
		kmod_destroy(&kmod->source);
		return NULL;
	}
	kmod->seen = mem_alloc(kmod->device.rings.count, sizeof(*kmod->seen));
	for (size_t i = 0; i < kmod->device.rings.count; i++)
		kmod->seen[i].cpu = kmod->device.rings.at[i].cpu;
	describe_run(kmod, events->groups.at, setup->batch);
	describe_extras(kmod, setup);
	facts->event_count = 1 + kmod->config.nr_counters;
	facts->no_kernel = events->groups.at->members.at->attr.exclude_kernel;
	return &kmod->source;
}

/* The module knows only the unified hierarchy. */
static bool can_follow(const struct sampletop_info *info, const struct target *target)
{
	struct statfs place;

	return !target_is_cgroup(target) ||
	       (info->features & SAMPLETOP_HAS_CGROUPS && !fstatfs(target->cgroup_fd, &place) &&
		place.f_type == CGROUP2_SUPER_MAGIC);
}

bool kmod_is_usable(const struct target *target)
{
	struct kmod_device device;
	struct error ignored = { 0 };
	bool usable = kmod_device_open(&device, &ignored) && can_follow(&device.info, target);

	kmod_device_close(&device);
	return usable;
}

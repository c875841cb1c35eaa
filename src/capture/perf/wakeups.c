// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The event is the target's own, like every other, and so fires when one of its tasks wakes any
 * task. Some kernels also hand each hit to the events of the task that is woken, whoever the waker
 * is. Switch records tell the two apart, and an outside waker's stacks are never copied out of the
 * ring. The rings are not the samples', so that a storm of wake-ups costs no sample its room.
 */
#include "capture/perf/wakeups.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/perf/set.h"
#include "capture/perf/tracepoint.h"
#include "capture/wakers.h"

#define RING_MOST (8 * MIB)
#define RING_LEAST (128 * KIB)
#define RINGS_MOST (128 * MIB)
/* A ring is charged this for each wake-up, however shallow the stack. */
#define STACK_BYTES (16 * KIB)

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode number */

/* In a tracepoint's common_flags. */
enum {
	IN_HARDIRQ = 0x08,
	IN_SOFTIRQ = 0x10,
	IN_NMI = 0x40,
};

struct perf_wakeups {
	struct perf_set set;
	struct trace_field flags, woken;
	struct map
		running; /* by CPU, from its first switch on: the target's tid there, or NOBODY */
	struct outside_wakers outside;
	struct raw_batch *batch; /* of the drain under way */
	bool stopped;
};

#define NOBODY UINT64_MAX

static bool is_in_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

static void ask_stacks(struct perf_event_attr *attr, const struct perf_event_attr *switches)
{
	/* Only the kernel's frames tell a timer from another interrupt. */
	attr->sample_type = switches->sample_type | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr->exclude_callchain_user = switches->exclude_callchain_user ||
				       !(switches->sample_type & PERF_SAMPLE_CALLCHAIN);
	attr->sample_max_stack = switches->sample_max_stack;
	attr->sample_regs_user = switches->sample_regs_user;
	attr->sample_stack_user = MIN(switches->sample_stack_user, STACK_BYTES);
}

static bool wakeups_attach(struct perf_wakeups *wakeups, const struct source_setup *setup,
			   const struct perf_event_attr *switches, struct error *err)
{
	struct perf_kind kind = { 0 };
	size_t size = switches->sample_stack_user ? RING_MOST : RING_MOST / 8;

	if (switches->exclude_kernel)
		return diagnosis_fail(diagnosis_of_kernel_samples(), err);
	if (is_in_pid_namespace())
		return error_set(err, "the kernel reports them by pids from outside this pid "
				      "namespace; run sampletop outside it, or load the module");

	AUTO_FREE char *format = tracepoint_describe("sched:sched_waking", &kind.attr, err);

	if (!format)
		return false;
	wakeups->flags = tracepoint_field(format, "common_flags");
	wakeups->woken = tracepoint_field(format, "pid");
	ask_stacks(&kind.attr, switches);
	kind.attr.context_switch = target_is_tasks(setup->target);
	while (size > RING_LEAST && size * cpuset_count(&setup->target->cpus) > RINGS_MOST)
		size /= 2;
	if (!perf_set_init(&wakeups->set, setup->target, size, RING_LEAST, false, setup->epoll,
			   err))
		return false;
	vec_push(&wakeups->set.kinds, kind);
	if (perf_set_attach(&wakeups->set))
		return true;
	if (errno == EPERM)
		return error_set(err,
				 "reading a tracepoint's records needs CAP_PERFMON; run with sudo");
	return diagnosis_perf_refused(errno, err);
}

struct perf_wakeups *perf_wakeups_open(const struct source_setup *setup,
				       const struct perf_event_attr *switches)
{
	struct perf_wakeups *wakeups = mem_new(struct perf_wakeups);
	struct error err = { 0 };

	if (!wakeups_attach(wakeups, setup, switches, &err)) {
		raw_batch_add_notice(setup->batch, 0, "Wakers are not recorded: %s.", err.message);
		perf_wakeups_destroy(wakeups);
		return NULL;
	}
	setup->shared->run_flags |=
		RUN_WAKERS | (target_is_cpus(setup->target) ? 0 : RUN_OWN_WAKERS);
	return wakeups;
}

void perf_wakeups_destroy(struct perf_wakeups *wakeups)
{
	if (!wakeups)
		return;
	perf_set_deinit(&wakeups->set);
	map_deinit(&wakeups->running);
	free(wakeups);
}

void perf_wakeups_start(struct perf_wakeups *wakeups)
{
	perf_set_start(&wakeups->set);
}

/* Whether the task that was on the CPU is the target's. */
static bool wakeups_is_inside(const struct perf_wakeups *wakeups, const struct raw_event *event)
{
	const struct target *target = &wakeups->set.target;
	uint64_t running = map_get(&wakeups->running, event->cpu);

	if (!target_is_tasks(target))
		return true;
	if (running)
		return running == event->tid;
	vec_for_each(place, &target->places)
		if ((uint32_t)place->tid == event->tid)
			return true;
	return false;
}

static char *read_name(uint32_t pid, uint32_t tid)
{
	char *name = file_read_text("/proc/%u/task/%u/comm", pid, tid);

	if (name)
		name[strcspn(name, "\n")] = '\0';
	return name;
}

static void wakeups_name_outsider(struct perf_wakeups *wakeups, const struct raw_event *event)
{
	if (!outside_wakers_is_new(&wakeups->outside, event, event->time / SEC))
		return;

	AUTO_FREE char *thread = read_name(event->pid, event->tid);
	AUTO_FREE char *process = read_name(event->pid, event->pid);

	outside_wakers_name(wakeups->batch, event, thread, process);
}

static void wakeups_take(void *context, UNUSED const struct perf_kind *kind,
			 struct perf_record *record)
{
	struct perf_wakeups *wakeups = context;
	struct raw_event *event = &record->event;
	const struct raw_sample whole = event->sample;

	if (event->kind != RAW_SAMPLE) {
		map_put(&wakeups->running, event->cpu,
			event->kind == RAW_SWITCH_IN ? event->tid : NOBODY);
		return;
	}

	uint64_t flags = tracepoint_value(record->raw, wakeups->flags);
	bool is_interrupt = flags & (IN_HARDIRQ | IN_SOFTIRQ | IN_NMI) || !event->tid;
	bool is_inside = wakeups_is_inside(wakeups, event);

	if (event->tid == UINT32_MAX || event->pid == UINT32_MAX)
		event->pid = event->tid = 0; /* it has been waited for */
	if (is_interrupt && (!is_inside || flags & (IN_HARDIRQ | IN_NMI))) {
		event->pid = event->tid = 0;
		event->sample = (struct raw_sample){ .mode = MODE_KERNEL,
						     .kernel_chain = whole.kernel_chain,
						     .kernel_count = whole.kernel_count };
	} else if (!is_inside) {
		event->sample = (struct raw_sample){ .mode = MODE_KERNEL, .outside = true };
		wakeups_name_outsider(wakeups, event);
	}
	event->kind = RAW_WAKEUP;
	event->sample.subject = tracepoint_value(record->raw, wakeups->woken);
	event->sample.wake_cause = is_interrupt ? WAKEUP_INTERRUPT : WAKEUP_TASK;
	raw_batch_add_sample(wakeups->batch, event);
}

void perf_wakeups_drain(struct perf_wakeups *wakeups, struct raw_batch *batch, uint64_t now)
{
	wakeups->batch = batch;
	perf_set_drain(&wakeups->set, &(struct perf_reader){ .context = wakeups,
							     .event = wakeups_take,
							     .batch = batch,
							     .cause = LOSS_WAKEUPS,
							     .now = now,
							     .audit = wakeups->stopped });
}

void perf_wakeups_revive(struct perf_wakeups *wakeups)
{
	perf_set_revive(&wakeups->set);
}

void perf_wakeups_stop(struct perf_wakeups *wakeups)
{
	wakeups->stopped = true;
	perf_set_stop(&wakeups->set);
}

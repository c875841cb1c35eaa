// SPDX-License-Identifier: GPL-2.0-or-later
/* The back end that samples through perf_event_open. */
#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/events/probe.h"
#include "capture/perf/plan.h"
#include "capture/perf/short_tasks.h"
#include "capture/perf/stack_size.h"
#include "capture/perf/wakeups.h"

#define RING_MOST (8 * MIB)
#define RING_LEAST (128 * KIB)
#define RINGS_MOST (256 * MIB)

enum {
	FAST_FACTOR_MAX = 10,
	FAST_RATE_MAX = 10000,
	/* A fork copies each event once for each CPU, at a few microseconds each. */
	FAST_CPUS_MAX = 32,
	SPARE_EVENTS_MAX = 16, /* of the other stack sizes, that a target may keep while it forks */
	FREQUENT_FORKS = 50    /* between two readings */
};

struct perf_source {
	struct source source;
	struct perf_set set;
	struct perf_deltas deltas;
	struct perf_wakeups *wakeups; /* or NULL */
	struct source_shared *shared;
	struct raw_batch *batch; /* of the drain under way */
	uint64_t drained;	 /* when that began */
	int epoll;
	unsigned switches_tag;
	uint64_t stopped; /* when, or 0 */
	bool told_of_pmu;
	bool has_new_samples; /* since the last reading */

	/* Where the stack size adapts, the set holds the plan's kinds once for each size. */
	atomic_size_t *stack_need; /* NULL where it does not */
	const struct stack_policy *stack_policy;
	struct stack_size stack_size;
	size_t planned_kinds;
	unsigned forks; /* since the last reading */

	struct short_tasks short_tasks;	    /* its period is 0 where no task can be too short */
	const struct perf_kind *fast_clock; /* the set's last kind, or NULL */
};

#define PERF_SOURCE(base) CONTAINER_OF(base, struct perf_source, source)

static bool perf_source_start(struct source *source, UNUSED struct raw_batch *batch, uint64_t now,
			      UNUSED struct error *err)
{
	if (PERF_SOURCE(source)->stack_need)
		stack_size_init(&PERF_SOURCE(source)->stack_size, PERF_SOURCE(source)->stack_policy,
				now);
	PERF_SOURCE(source)->short_tasks.window_start = now;
	if (PERF_SOURCE(source)->wakeups)
		perf_wakeups_start(PERF_SOURCE(source)->wakeups);
	perf_set_start(&PERF_SOURCE(source)->set);
	return true;
}

/* Whether to keep a sample of the first event, which short_tasks.h explains. */
static bool perf_source_keeps(struct perf_source *perf, const struct perf_kind *kind,
			      struct raw_event *event)
{
	struct short_tasks *tasks = &perf->short_tasks;

	if (kind != perf->fast_clock)
		return short_tasks_tick(tasks, event->tid, event->sample.weight);
	event->sample.weight = short_tasks_weight(tasks);
	return short_tasks_fast_tick(tasks, event->tid);
}

static void perf_source_take(void *context, const struct perf_kind *kind,
			     struct perf_record *record)
{
	struct perf_source *perf = context;
	struct raw_event *event = &record->event;
	struct raw_member members[EVENTS_MAX];

	/* A thread that has been waited for has no ids left, though it runs a moment longer. */
	if (event->tid == UINT32_MAX)
		return;
	if (event->kind != RAW_SAMPLE && perf->short_tasks.period) {
		short_tasks_switch(&perf->short_tasks, event->tid, event->kind == RAW_SWITCH_IN,
				   event->time);
		if (kind->tag != perf->switches_tag)
			return;
	}
	if (event->kind == RAW_SAMPLE && kind->tag == perf->switches_tag) {
		event->kind = RAW_SWITCH_OUT;
	} else if (event->kind == RAW_SAMPLE) {
		event->sample.event = (uint8_t)kind->tag;
		perf->has_new_samples = true;
		perf_deltas_apply(&perf->deltas, &kind->attr, record, members);
		if (!kind->tag && perf->short_tasks.period && !perf_source_keeps(perf, kind, event))
			return;
	}
	raw_batch_add_copy(perf->batch, event);
}

static void perf_source_switch_size(struct perf_source *perf, size_t from, size_t to)
{
	if (from == to)
		return;
	short_tasks_forget(&perf->short_tasks);
	for (size_t i = 0; i < perf->planned_kinds; i++) {
		perf_set_switch(&perf->set, from * perf->planned_kinds + i, false);
		perf_set_switch(&perf->set, to * perf->planned_kinds + i, true);
	}
}

static void perf_source_adapt_size(struct perf_source *perf, uint64_t now)
{
	size_t before = perf->stack_size.choice, last = perf->stack_policy->count - 1;
	size_t spare = last * perf->planned_kinds;

	if (perf->forks < FREQUENT_FORKS || spare * perf->set.cpus.count <= SPARE_EVENTS_MAX) {
		stack_size_step(&perf->stack_size, atomic_exchange(perf->stack_need, 0), now);
		perf_source_switch_size(perf, before, perf->stack_size.choice);
		return;
	}
	/* Copying the events of every size would slow the target's forks, so keep the greatest. */
	perf_source_switch_size(perf, before, last);
	perf_set_close_first(&perf->set, spare);
	perf->stack_need = NULL;
}

static void perf_source_adapt_rate(struct perf_source *perf, uint64_t now)
{
	if (!short_tasks_step(&perf->short_tasks, now))
		return;
	perf_set_switch(&perf->set, perf->set.kinds.count - 1, perf->short_tasks.is_fast);
	perf->shared->run_flags |= RUN_FAST_CLOCK;
}

static void perf_source_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct perf_source *perf = PERF_SOURCE(source);
	const struct perf_reader reader = { .context = perf,
					    .event = perf_source_take,
					    .batch = batch,
					    .cause = LOSS_RING_FULL,
					    .now = now,
					    .audit = perf->stopped };

	perf->batch = batch;
	perf->drained = now;
	if (perf_set_drain(&perf->set, &reader))
		short_tasks_forget(&perf->short_tasks);
	if (perf->wakeups)
		perf_wakeups_drain(perf->wakeups, batch, now);
	if (perf->stack_need && !perf->stopped)
		perf_source_adapt_size(perf, now);
	if (perf->fast_clock && !perf->stopped)
		perf_source_adapt_rate(perf, now);
}

/* Adds the samples that stand for missing time, and the CPU time of a task that has ended. */
static void perf_source_settle_task(struct perf_source *perf, struct raw_batch *batch,
				    const struct raw_event *event)
{
	struct short_tasks *tasks = &perf->short_tasks;
	bool is_fork = event->kind == RAW_FORK;
	const struct raw_event missing = { .time = event->time,
					   .pid = is_fork ? event->fork.parent_pid : event->pid,
					   .tid = is_fork ? event->fork.parent_tid : event->tid,
					   .kind = RAW_SAMPLE,
					   .cpu = event->cpu,
					   .sample = { .weight = short_tasks_weight(tasks),
						       .unsampled = true } };
	uint64_t cpu_time = 0;
	unsigned samples = is_fork ? short_tasks_fork(tasks, missing.tid, event->tid, perf->drained)
				   : short_tasks_end(tasks, event->tid, event->time, &cpu_time);

	while (samples--)
		raw_batch_add_sample(batch, &missing);
	if (cpu_time)
		raw_batch_add(batch, RAW_TASK, event->time, event->pid, event->tid)->task.cpu_time =
			cpu_time;
}

static void perf_source_task_changed(struct source *source, struct raw_batch *batch,
				     const struct raw_event *event)
{
	struct perf_source *perf = PERF_SOURCE(source);

	perf->forks += event->kind == RAW_FORK && target_is_tasks(&perf->set.target);
	/* A new program's stacks may be deeper. Where there is room, none is cut to find that out.
	 */
	if (event->kind == RAW_COMM && perf->stack_need && !perf->stopped &&
	    perf->stack_policy == &stack_policy_cautious) {
		size_t before = perf->stack_size.choice;

		stack_size_restart(&perf->stack_size, perf->drained);
		perf_source_switch_size(perf, before, perf->stack_size.choice);
	}
	if (event->kind == RAW_EXIT && event->tid)
		perf_deltas_forget(&perf->deltas, event->tid);
	/* Switches end with the sampling, and task records a little later. */
	if (event->kind != RAW_COMM && perf->short_tasks.period &&
	    (!perf->stopped || event->time < perf->stopped))
		perf_source_settle_task(perf, batch, event);
}

static void perf_source_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct perf_source *perf = PERF_SOURCE(source);

	if (perf->stopped)
		return;
	perf_set_revive(&perf->set);
	if (perf->wakeups)
		perf_wakeups_revive(perf->wakeups);
	if (!perf->has_new_samples && perf_set_retry_pinned(&perf->set) && !perf->told_of_pmu) {
		raw_batch_add_notice(batch, now,
				     "Sampling stopped: the PMU has too few free counters; %s.",
				     event_probe_remedy());
		perf->told_of_pmu = true;
	}
	perf->has_new_samples = false;
	perf->forks = 0;
	short_tasks_sweep(&perf->short_tasks);
}

/* A signalled thread is sampled too where whole CPUs are, and must not signal itself for ever. */
static bool perf_source_signals(const struct perf_source *perf, const struct perf_kind *kind)
{
	const struct perf_event_attr *attr = &kind->attr;
	bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK;

	return attr->sample_type & PERF_SAMPLE_CALLCHAIN && !kind->is_auxiliary &&
	       (target_is_tasks(&perf->set.target) || attr->freq || is_clock);
}

/* Whether a ring holds 100 ms of samples. While it signals, it is drained every 20 ms anyway. */
static bool perf_source_fills_slowly(const struct perf_source *perf)
{
	uint64_t bytes_a_second = 0;

	vec_for_each(kind, &perf->set.kinds) {
		uint32_t size = kind->attr.sample_stack_user;

		/* One size runs at a time, and that may be the greatest. */
		if (kind->is_auxiliary || kind->is_member || (size && size < STACK_SIZE_MOST))
			continue;
		if (!kind->attr.freq)
			return false;
		bytes_a_second += kind->attr.sample_freq * (size + 2 * KIB);
	}
	return bytes_a_second / 10 <= perf->set.ring_size;
}

static const struct perf_cpu *perf_source_cpu(const struct perf_source *perf, unsigned number)
{
	const struct perf_cpu *cpu = perf->set.cpus.at;

	while (cpu->number != number)
		cpu++;
	return cpu;
}

/* With O_ASYNC an event, and each inherited copy, signals at every sample whatever its ring does.
 */
static void perf_source_signal_samples(struct source *source, unsigned cpu, pid_t tid)
{
	const struct perf_source *perf = PERF_SOURCE(source);

	/* Each signal also wakes whatever waits for the ring, in vain. */
	if (perf_source_fills_slowly(perf))
		epoll_ctl(perf->epoll, tid ? EPOLL_CTL_DEL : EPOLL_CTL_ADD,
			  perf_source_cpu(perf, cpu)->ring.fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	vec_for_each(handle, &perf_source_cpu(perf, cpu)->handles) {
		if (!perf_source_signals(perf, &perf->set.kinds.at[handle->kind]))
			continue;
		if (tid && fcntl(handle->fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }))
			continue;
		fcntl(handle->fd, F_SETFL, tid ? O_ASYNC : 0);
	}
}

static size_t perf_source_peek(struct source *source, unsigned cpu, uint64_t *position,
			       struct sample_note *notes, size_t most)
{
	return perf_ring_peek(&perf_source_cpu(PERF_SOURCE(source), cpu)->ring, position, notes,
			      most);
}

static void perf_source_stop(struct source *source)
{
	PERF_SOURCE(source)->stopped = clock_now();
	perf_set_stop(&PERF_SOURCE(source)->set);
	if (PERF_SOURCE(source)->wakeups)
		perf_wakeups_stop(PERF_SOURCE(source)->wakeups);
}

static void perf_source_destroy(struct source *source)
{
	struct perf_source *perf = PERF_SOURCE(source);

	perf_set_deinit(&perf->set);
	perf_wakeups_destroy(perf->wakeups);
	perf_deltas_deinit(&perf->deltas);
	short_tasks_deinit(&perf->short_tasks);
	free(perf);
}

static const struct source_ops perf_source_ops = {
	.start = perf_source_start,
	.drain = perf_source_drain,
	.task_changed = perf_source_task_changed,
	.read = perf_source_read,
	.signal_samples = perf_source_signal_samples,
	.peek = perf_source_peek,
	.stop = perf_source_stop,
	.destroy = perf_source_destroy,
};

static size_t perf_source_ring_size(const struct source_setup *setup)
{
	size_t size = setup->options->call_graph == CALL_GRAPH_DWARF ? RING_MOST : RING_MOST / 8;

	while (size > RING_LEAST && size * cpuset_count(&setup->target->cpus) > RINGS_MOST)
		size /= 2;
	return size;
}

/*
 * By whether whole dumps would fill a ring within 50 ms, or wake its reader within 100. NULL if
 * neither, or if there are too few descriptors for more events.
 */
static const struct stack_policy *perf_source_choose_policy(const struct perf_set *set,
							    const struct perf_plan *plan)
{
	size_t events = set->target.places.count * set->cpus.count * plan->kinds.count;
	const struct perf_event_attr *first = &plan->kinds.at[0].attr;
	uint64_t rate = 0;

	/* Someone who asks for every occurrence wants none of them cut. */
	if (!first->freq && first->sample_period == 1)
		return NULL;
	vec_for_each(kind, &plan->kinds)
		if (kind->attr.sample_stack_user)
			rate += kind->attr.freq ? kind->attr.sample_freq : 10000;

	uint64_t bytes = rate * STACK_SIZE_MOST;
	const struct stack_policy *policy =
		bytes / 20 > set->ring_size ? &stack_policy_tight : &stack_policy_cautious;

	if (bytes / 10 <= set->ring_size / 4 ||
	    events * policy->count > MIN(file_raise_limit() / 2, 16384))
		return NULL;
	return policy;
}

static void perf_source_add_kinds(struct perf_source *perf, const struct perf_plan *plan)
{
	size_t count = perf->stack_need ? perf->stack_policy->count : 1;

	for (size_t size = 0; size < count; size++) {
		vec_for_each(planned, &plan->kinds) {
			struct perf_kind kind = *planned;

			kind.attr.disabled = size < count - 1;
			if (kind.attr.sample_stack_user && kind.attr.disabled)
				kind.attr.sample_stack_user = perf->stack_policy->sizes[size];
			kind.attr.inherit = target_is_tasks(&perf->set.target);
			vec_push(&perf->set.kinds, kind);
		}
	}
}

/* The CPU time between two samples of an event that measures time or cycles; otherwise 0. */
static uint64_t perf_source_time_period(const struct perf_plan *plan)
{
	const struct perf_event_attr *attr = &plan->kinds.at[0].attr;
	bool is_time = event_is_time(plan->specs.at[0]);
	bool is_cycles = attr->type == PERF_TYPE_HARDWARE &&
			 (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;

	if (attr->exclude_user || attr->exclude_host || !(is_time || is_cycles))
		return 0;
	if (attr->freq)
		return SEC / attr->sample_freq;
	return is_time ? attr->sample_period : 0;
}

/* A ring must hold 25 ms of its ticks, or with the least stack size 5 ms. */
static void perf_source_add_fast_clock(struct perf_source *perf, const struct perf_plan *plan)
{
	struct short_tasks *tasks = &perf->short_tasks;
	struct perf_event_attr attr = plan->kinds.at[0].attr;
	const uint32_t *stack_sizes = stack_policy_tight.sizes;
	size_t size = stack_policy_tight.count - 1, ring = perf->set.ring_size;
	size_t events = perf->set.target.places.count * tasks->cpus * (perf->set.kinds.count + 1);
	uint64_t rate = MIN(FAST_RATE_MAX, plan->most_rate / 2);

	if (attr.sample_stack_user)
		rate = MIN(rate, ring * 200 / STACK_SIZE_LEAST);
	tasks->factor = (unsigned)MIN(mul_div(rate, tasks->period, SEC), FAST_FACTOR_MAX);
	/* A tick in place of a group's would lack the members' counts. */
	if (tasks->factor < 2 || tasks->cpus > FAST_CPUS_MAX ||
	    attr.sample_type & PERF_SAMPLE_READ || events > file_raise_limit() / 2) {
		tasks->factor = 0;
		return;
	}
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = tasks->period / tasks->factor;
	attr.context_switch = attr.freq = attr.pinned = attr.exclusive = attr.precise_ip = 0;
	attr.disabled = attr.inherit = 1;
	while (size && stack_sizes[size] * (SEC / attr.sample_period) / 40 > ring)
		size--;
	if (attr.sample_stack_user)
		attr.sample_stack_user = stack_sizes[size];
	/* A tick that it loses is a fraction of a sample, and is counted as missing time. */
	vec_push(&perf->set.kinds, (struct perf_kind){ .attr = attr, .is_auxiliary = true });
	perf->fast_clock = &perf->set.kinds.at[perf->set.kinds.count - 1];
}

/* Events on whole CPUs keep their period from task to task. Chosen CPUs miss some switches. */
static void perf_source_watch_short_tasks(struct perf_source *perf, const struct perf_plan *plan)
{
	const struct target *target = &perf->set.target;
	bool has_switches = plan->kinds.at[plan->kinds.count - 1].attr.context_switch;

	if (!target_is_tasks(target) || target->chosen_cpus)
		return;
	perf->short_tasks = (struct short_tasks){ .period = perf_source_time_period(plan),
						  .cpus = (unsigned)perf->set.cpus.count,
						  .weighs_time = event_is_time(plan->specs.at[0]),
						  .user_only = plan->facts.no_kernel };
	if (!perf->short_tasks.period)
		return;
	/* --off-cpu has an event for switch records. Otherwise they need none of their own. */
	vec_for_each(kind, &perf->set.kinds)
		kind->attr.context_switch |= !kind->tag && !has_switches;
	perf_source_add_fast_clock(perf, plan);
}

static bool perf_source_attach(struct perf_source *perf, const struct source_setup *setup,
			       const struct perf_plan *plan, struct error *err)
{
	if (!perf_set_init(&perf->set, setup->target, perf_source_ring_size(setup), RING_LEAST,
			   false, setup->epoll, err))
		return error_set(err, "cannot sample: %s", err->message);
	perf->stack_policy = perf_source_choose_policy(&perf->set, plan);
	if (perf->stack_policy)
		perf->stack_need = setup->stack_need;
	perf->epoll = setup->epoll;
	perf->switches_tag = plan->facts.event_count;
	perf->planned_kinds = plan->kinds.count;
	perf_source_add_kinds(perf, plan);
	perf_source_watch_short_tasks(perf, plan);
	if (perf_set_attach(&perf->set))
		return true;

	int number = errno;
	const struct event_spec *spec = plan->specs.at[perf->set.failed_kind % plan->kinds.count];
	const char *name = spec ? spec->name : event_type_off_cpu.name;

	if (spec && number != EACCES && number != EPERM && number != EMFILE)
		return error_set(err, "cannot sample %s: %s", name, event_refusal(spec, number));
	diagnosis_perf_refused(number, err);
	return error_set(err, "cannot sample %s: %s", name, err->message);
}

struct source *perf_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err)
{
	CLEANUP(perf_plan_deinit) struct perf_plan plan = { 0 };
	struct perf_source *perf = mem_new(struct perf_source);

	perf->source.ops = &perf_source_ops;
	perf->shared = setup->shared;
	if (!perf_plan_init(&plan, setup, events, err) ||
	    !perf_source_attach(perf, setup, &plan, err)) {
		perf_source_destroy(&perf->source);
		return NULL;
	}
	if (setup->options->off_cpu)
		perf->wakeups = perf_wakeups_open(setup, &plan.kinds.at[plan.kinds.count - 1].attr);
	*facts = plan.facts;
	return &perf->source;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "counters.h"

#define EVENT_FLAG_MASK                                                  \
	(SAMPLETOP_EVENT_EXCLUDE_USER | SAMPLETOP_EVENT_EXCLUDE_KERNEL | \
	 SAMPLETOP_EVENT_EXCLUDE_HOST | SAMPLETOP_EVENT_EXCLUDE_GUEST)

#define CARRIED_TASKS 64

/* What a task counted on this CPU between its last sample and its switch-outs. */
struct st_carried {
	u64 task; /* from task_key(), or 0 */
	u64 counts[SAMPLETOP_MAX_COUNTERS];
};

struct st_counters {
	struct perf_event *sampler;
	struct perf_event *events[SAMPLETOP_MAX_COUNTERS];
	u64 base[SAMPLETOP_MAX_COUNTERS];
	u8 based;		     /* a bit for each valid base */
	bool follows_current;	     /* no other task has run since the bases were read */
	struct st_carried carried[]; /* by thread id; a newcomer takes over a slot */
};

static bool event_is_blank(const struct sampletop_event *event)
{
	return !memchr_inv(event, 0, sizeof(*event));
}

static int check_event(const struct sampletop_event *event, u32 allowed_flags)
{
	if (event->flags & ~allowed_flags)
		return -EINVAL;
	if (event->type == PERF_TYPE_TRACEPOINT || event->type == PERF_TYPE_BREAKPOINT)
		return -EOPNOTSUPP;
	if (event->type == PERF_TYPE_SOFTWARE && event->config >= PERF_COUNT_SW_DUMMY)
		return -EOPNOTSUPP;
	return 0;
}

/* The scheduler's software events fire under its locks with made-up registers. */
static int check_sampler(const struct sampletop_event *event)
{
	if (event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						  event->config == PERF_COUNT_SW_CPU_MIGRATIONS))
		return -EOPNOTSUPP;
	return check_event(event, EVENT_FLAG_MASK | SAMPLETOP_EVENT_PRECISE);
}

int st_counters_check(const struct sampletop_config *config)
{
	int err = 0;

	if (config->flags & SAMPLETOP_ON_OVERFLOW)
		err = check_sampler(&config->event);
	else if (!event_is_blank(&config->event))
		err = -EINVAL;
	for (u32 i = 0; !err && i < SAMPLETOP_MAX_COUNTERS; i++) {
		if (i < config->nr_counters)
			err = check_event(&config->counters[i], EVENT_FLAG_MASK);
		else if (!event_is_blank(&config->counters[i]))
			err = -EINVAL;
	}
	return err;
}

/* Software events have no interrupt to lose, and perf restarts one with a rate at each tick. */
static bool can_stall(struct perf_event *event)
{
	return !event->attr.freq && !is_software_event(event);
}

/* Counts as lost the periods since the last overflow, beyond the `signalled` ones. */
static void count_unsignalled(struct perf_event *event, u64 signalled)
{
	struct st_cpu *cpu = event->overflow_handler_context;
	u64 count = local64_read(&event->count), periods;

	if (!can_stall(event))
		return;
	periods = div64_u64(count - cpu->count_at_overflow, event->attr.sample_period);
	cpu->count_at_overflow = count;
	if (periods > signalled)
		atomic64_add(periods - signalled, &cpu->unsignalled);
}

static void disable_sampler(struct perf_event *event)
{
	perf_event_disable(event);
	count_unsignalled(event, 0);
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	/* Past kernel.perf_event_max_sample_rate, perf stops the event until its next tick. */
	bool held = event->hw.interrupts == U64_MAX;

	count_unsignalled(event, 1);
	st_cpu_overflow(event->overflow_handler_context, regs, data->period, held);
}

static int open_event(struct perf_event **out, struct st_cpu *cpu,
		      const struct sampletop_event *which, bool samples)
{
	const struct sampletop_config *config = &cpu->ctx->config;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = which->type,
		.config = which->config,
		.config1 = which->config1,
		.config2 = which->config2,
		.pinned = true,
		.exclude_user = !!(which->flags & SAMPLETOP_EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(which->flags & SAMPLETOP_EVENT_EXCLUDE_KERNEL),
		.exclude_host = !!(which->flags & SAMPLETOP_EVENT_EXCLUDE_HOST),
		.exclude_guest = !!(which->flags & SAMPLETOP_EVENT_EXCLUDE_GUEST),
	};
	struct perf_event *event;

	if (samples) {
		attr.disabled = !cpu->ctx->sampling;
		attr.freq = !!config->rate;
		attr.sample_period = config->rate ?: config->period;
	}
	if (which->flags & SAMPLETOP_EVENT_PRECISE) {
		attr.precise_ip = 3;
		attr.wakeup_events = 1; /* or PEBS collects many records for one interrupt */
	}
	for (;; attr.precise_ip--) {
		event = perf_event_create_kernel_counter(&attr, cpu->stats.cpu, NULL,
							 samples ? on_overflow : NULL, cpu);
		if (!IS_ERR(event) || !attr.precise_ip)
			break;
	}
	if (IS_ERR(event))
		return PTR_ERR(event);
	*out = event;
	/* Only software events and those of the CPU are known to be readable in an interrupt. */
	if (which->type >= PERF_TYPE_MAX && event->pmu->task_ctx_nr != perf_hw_context)
		return -EOPNOTSUPP;
	return event->state == PERF_EVENT_STATE_ERROR ? -EBUSY : 0;
}

static void free_counters(struct st_counters *counters)
{
	if (counters->sampler) {
		disable_sampler(counters->sampler);
		perf_event_release_kernel(counters->sampler);
	}
	for (int i = 0; i < SAMPLETOP_MAX_COUNTERS && counters->events[i]; i++)
		perf_event_release_kernel(counters->events[i]);
	kfree(counters);
}

static struct st_counters *counters_of(struct st_context *ctx, int number)
{
	return rcu_dereference_protected(per_cpu_ptr(ctx->cpus, number)->counters,
					 lockdep_is_held(&ctx->lock));
}

/* An offline CPU is no failure: it gets its events when it comes online. */
static int open_cpu(struct st_cpu *cpu)
{
	const struct sampletop_config *config = &cpu->ctx->config;
	struct st_counters *counters;
	int err = 0;

	if (!(config->flags & SAMPLETOP_ON_OVERFLOW || config->nr_counters) ||
	    !cpu_online(cpu->stats.cpu))
		return 0;
	counters = kzalloc(struct_size(counters, carried, config->nr_counters ? CARRIED_TASKS : 0),
			   GFP_KERNEL_ACCOUNT);
	if (!counters)
		return -ENOMEM;
	cpu->count_at_overflow = 0;
	if (config->flags & SAMPLETOP_ON_OVERFLOW)
		err = open_event(&counters->sampler, cpu, &config->event, true);
	for (u32 i = 0; !err && i < config->nr_counters; i++)
		err = open_event(&counters->events[i], cpu, &config->counters[i], false);
	if (err) {
		free_counters(counters);
		return err == -ENODEV && !cpu_active(cpu->stats.cpu) ? 0 : err;
	}
	rcu_assign_pointer(cpu->counters, counters);
	return 0;
}

static void close_cpu(struct st_context *ctx, int number)
{
	struct st_counters *counters = counters_of(ctx, number);

	if (!counters)
		return;
	RCU_INIT_POINTER(per_cpu_ptr(ctx->cpus, number)->counters, NULL);
	/* Handlers run with interrupts off, and are done with it after a grace period. */
	if (ctx->sampling)
		synchronize_rcu();
	free_counters(counters);
}

int st_counters_create(struct st_context *ctx)
{
	int number, err;

	for_each_cpu(number, ctx->cpu_mask) {
		err = open_cpu(per_cpu_ptr(ctx->cpus, number));
		if (err)
			return err;
	}
	return 0;
}

void st_counters_destroy(struct st_context *ctx)
{
	int number;

	for_each_cpu(number, ctx->cpu_mask)
		close_cpu(ctx, number);
}

void st_counters_revive(struct st_context *ctx)
{
	int number;

	for_each_cpu(number, ctx->cpu_mask) {
		struct st_cpu *cpu = per_cpu_ptr(ctx->cpus, number);

		if (!READ_ONCE(cpu->counters_stale))
			continue;
		smp_store_mb(cpu->counters_stale, false);
		close_cpu(ctx, number);
		if (open_cpu(cpu))
			cpu->event_failures++;
	}
}

/* Enabling the sampler schedules every pinned event again, and any of them may find no room. */
static bool lacks_room(const struct st_counters *counters)
{
	for (int i = 0; i < SAMPLETOP_MAX_COUNTERS && counters->events[i]; i++)
		if (counters->events[i]->state == PERF_EVENT_STATE_ERROR)
			return true;
	return counters->sampler->state == PERF_EVENT_STATE_ERROR;
}

int st_counters_enable(struct st_context *ctx)
{
	int number;

	for_each_cpu(number, ctx->cpu_mask) {
		struct st_counters *counters = counters_of(ctx, number);

		if (!counters || !counters->sampler)
			continue;
		perf_event_enable(counters->sampler);
		if (lacks_room(counters)) {
			st_counters_disable(ctx);
			return -EBUSY;
		}
	}
	return 0;
}

void st_counters_disable(struct st_context *ctx)
{
	int number;

	for_each_cpu(number, ctx->cpu_mask) {
		struct st_counters *counters = counters_of(ctx, number);

		if (counters && counters->sampler)
			disable_sampler(counters->sampler);
	}
}

void st_counters_restart_stalled(struct st_cpu *cpu)
{
	struct st_counters *counters = counters_of(cpu->ctx, cpu->stats.cpu);
	struct perf_event *event = counters ? counters->sampler : NULL;
	u64 enabled, running;

	if (!cpu->ctx->sampling || !event || !can_stall(event))
		return;
	/* Reading it brings period_left up to date. */
	perf_event_read_value(event, &enabled, &running);
	if (local64_read(&event->hw.period_left) > -(s64)event->attr.sample_period)
		return;
	disable_sampler(event);
	perf_event_enable(event);
}

static u8 read_deltas(struct st_counters *counters, u32 count, u64 *deltas)
{
	u8 valid, counting = 0;

	memset(deltas, 0, count * sizeof(*deltas));
	if (!counters)
		return 0;
	for (u32 i = 0; i < count; i++) {
		struct perf_event *event = counters->events[i];
		u64 value;

		/* As perf_event_read_local() does, which is not exported. */
		if (READ_ONCE(event->oncpu) != smp_processor_id())
			continue;
		event->pmu->read(event);
		value = local64_read(&event->count);
		if (counters->based & BIT(i))
			deltas[i] = value - counters->base[i];
		counters->base[i] = value;
		counting |= BIT(i);
	}
	valid = counters->based & counting;
	counters->based = counting;
	return valid;
}

/* Unlike a thread id alone, this is not used again. */
static u64 task_key(const struct task_struct *task)
{
	return task->start_time << 22 | task->pid;
}

u8 st_counters_take(struct st_cpu *cpu, u64 *deltas)
{
	struct st_counters *counters = rcu_dereference_sched(cpu->counters);
	u32 count = cpu->ctx->config.nr_counters;
	u8 valid = read_deltas(counters, count, deltas);
	struct st_carried *carried;

	if (!counters)
		return 0;
	carried = &counters->carried[current->pid % CARRIED_TASKS];
	if (!carried->task || carried->task != task_key(current))
		return valid;
	for (u32 i = 0; i < count; i++)
		deltas[i] += carried->counts[i];
	carried->task = 0;
	return valid;
}

void st_counters_rebase(struct st_cpu *cpu)
{
	struct st_counters *counters = rcu_dereference_sched(cpu->counters);
	u32 count = cpu->ctx->config.nr_counters;
	struct st_carried *carried;
	u64 deltas[SAMPLETOP_MAX_COUNTERS];

	if (!counters || !count)
		return;
	carried = &counters->carried[current->pid % CARRIED_TASKS];
	if (!cpu->active) {
		counters->follows_current = false;
		return;
	}
	if (counters->follows_current && !is_idle_task(current)) {
		st_counters_take(cpu, deltas);
		memcpy(carried->counts, deltas, count * sizeof(*deltas));
		carried->task = task_key(current);
	} else {
		read_deltas(counters, count, deltas);
	}
	counters->follows_current = !cpu->ctx->tasks || cpu->task;
}

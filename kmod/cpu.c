// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/random.h>
#include <asm/irq_regs.h>

#include "compat.h"
#include "counters.h"
#include "cpu.h"
#include "record.h"
#include "tasks.h"

#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD
#define THROTTLE_WINDOW 16 /* ticks */
#define MAX_SHIFT 10

static enum cpuhp_state hotplug_state;

static bool uses_timer(const struct st_context *ctx)
{
	return !(ctx->config.flags & SAMPLETOP_ON_OVERFLOW);
}

static bool in_cgroup(const struct st_context *ctx, struct task_struct *task)
{
	bool inside;

	rcu_read_lock();
	inside = task_under_cgroup_hierarchy(task, ctx->cgroup);
	rcu_read_unlock();
	return inside;
}

/* `entry` is the task's among those followed, or NULL. */
static bool is_target_with(const struct st_context *ctx, struct task_struct *task,
			   const struct st_task *entry)
{
	switch (ctx->config.target) {
	case SAMPLETOP_TARGET_TASKS:
		return entry && !st_task_awaits_exec(entry);
	case SAMPLETOP_TARGET_CGROUP:
		return in_cgroup(ctx, task);
	default:
		return true;
	}
}

/* `task` is the one that cpu->task was looked up for. */
static bool is_target(const struct st_cpu *cpu, struct task_struct *task)
{
	return is_target_with(cpu->ctx, task, cpu->task);
}

bool st_cpus_is_target(const struct st_context *ctx, struct task_struct *task)
{
	return is_target_with(ctx, task, ctx->tasks ? st_tasks_find(ctx->tasks, task) : NULL);
}

static u64 timer_period(const struct st_cpu *cpu)
{
	return cpu->ctx->config.period << cpu->shift;
}

static u64 random_below(struct st_cpu *cpu, u64 limit)
{
	return mul_u64_u32_shr(limit, prandom_u32_state(&cpu->random), 32);
}

/*
 * Halves the rate when ticks take more than their budget, and doubles it again when that would
 * stay under half. A tick counts for one period at most, so one long stall does not throttle.
 */
static void throttle(struct st_cpu *cpu, u64 cost_ns, u64 period_ns)
{
	u32 budget = cpu->ctx->config.budget_permille * THROTTLE_WINDOW;

	cpu->window_permille += cost_ns >= period_ns ? 1000 : div64_u64(cost_ns * 1000, period_ns);
	if (++cpu->window_ticks < THROTTLE_WINDOW)
		return;
	if (cpu->window_permille > budget && cpu->shift < MAX_SHIFT) {
		cpu->shift++;
		cpu->stats.throttles++;
	} else if (cpu->window_permille < budget / 4 && cpu->shift) {
		cpu->shift--;
	}
	cpu->window_ticks = 0;
	cpu->window_permille = 0;
}

/* Returns the time at which it was done. */
static u64 tick(struct st_cpu *cpu, const struct st_moment *moment, u64 weight, u64 period_ns)
{
	u64 cost;

	if (is_target(cpu, current))
		st_record_sample(cpu, moment, weight);
	cost = st_record_time_handler(&cpu->stats.ticks, moment->time);
	throttle(cpu, cost, period_ns);
	return moment->time + cost;
}

/*
 * Takes the timer's tick and sets its next. That is half a period to one and a half after this one
 * was due, so the phase against any periodic work is uniform and the mean is the period.
 */
static void timer_tick(struct st_cpu *cpu, const struct st_moment *moment)
{
	u64 period = timer_period(cpu);
	u64 done = tick(cpu, moment, period, period);
	u64 due = hrtimer_get_expires(&cpu->timer);

	period = timer_period(cpu);
	due += period / 2 + random_below(cpu, period);
	if (due <= done) {
		u64 overrun = (div64_u64(done - due, period) + 1) * period;

		cpu->stats.overrun_ns += overrun;
		due += overrun;
	}
	hrtimer_set_expires(&cpu->timer, due);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct st_cpu *cpu = container_of(timer, struct st_cpu, timer);
	struct st_moment moment = { .time = ktime_get_mono_fast_ns(), .regs = get_irq_regs() };

	/* A context on the timer has no NMIs, so nothing else can be inside. */
	st_record_enter(cpu);
	if (!moment.regs)
		moment.caller = _RET_IP_;
	timer_tick(cpu, &moment);
	st_record_leave(cpu);
	return HRTIMER_RESTART;
}

void st_cpu_overflow(struct st_cpu *cpu, struct pt_regs *regs, u64 period, bool held)
{
	struct st_moment moment = { .time = ktime_get_mono_fast_ns(), .regs = regs };
	unsigned long flags;

	/* Software events overflow with interrupts on. */
	local_irq_save(flags);
	if (!READ_ONCE(cpu->active))
		goto out;
	if (!st_record_enter(cpu)) {
		/* It interrupted a switch or a command, where cpu->task is in flux. */
		if (cpu->ctx->tasks ? !!st_tasks_find(cpu->ctx->tasks, current)
				    : is_target(cpu, current))
			atomic64_inc(&cpu->nested);
		goto out;
	}
	cpu->stats.throttles += held;
	/* An NMI cannot change the period, so throttling folds several overflows into one tick. */
	cpu->weight_skipped += period;
	if (++cpu->overflows_skipped >> cpu->shift) {
		/* The switch probe runs a little before `current` changes. */
		const struct st_task *next = cpu->task;

		if (cpu->ctx->tasks)
			cpu->task = st_tasks_find(cpu->ctx->tasks, current);
		moment.switching = cpu->task != next;
		tick(cpu, &moment, cpu->weight_skipped, moment.time - cpu->last_overflow_ns);
		cpu->task = next;
		cpu->last_overflow_ns = moment.time;
		cpu->overflows_skipped = 0;
		cpu->weight_skipped = 0;
	}
	st_record_leave(cpu);
out:
	local_irq_restore(flags);
}

/* Runs the timer exactly while this CPU may be running the target. */
static void update_timer(struct st_cpu *cpu)
{
	bool wanted = cpu->active && uses_timer(cpu->ctx) && (cpu->task || !cpu->ctx->tasks);
	u64 now;

	if (wanted == cpu->armed)
		return;
	now = ktime_get_mono_fast_ns();
	if (wanted) {
		hrtimer_start(&cpu->timer, now + cpu->remaining_ns, TIMER_MODE);
	} else {
		/* This cannot fail: the callback runs on this CPU only, and interrupts are off. */
		hrtimer_try_to_cancel(&cpu->timer);
		cpu->remaining_ns = hrtimer_get_expires(&cpu->timer) - now;
	}
	cpu->armed = wanted;
}

/* A tick that fell due but has not fired yet belongs to the task that is leaving. */
static void take_due_tick(struct st_cpu *cpu, const struct st_moment *moment)
{
	if (!cpu->armed || (s64)moment->time < hrtimer_get_expires(&cpu->timer))
		return;
	hrtimer_try_to_cancel(&cpu->timer);
	timer_tick(cpu, moment);
	cpu->remaining_ns = hrtimer_get_expires(&cpu->timer) - ktime_get_mono_fast_ns();
	cpu->armed = false;
}

/* Under the run queue's lock with interrupts off. `current` is still prev. */
static void on_switch(void *data, bool preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct st_context *ctx = data;
	struct st_cpu *cpu = this_cpu_ptr(ctx->cpus);
	bool records = ctx->config.flags & SAMPLETOP_SWITCHES;
	struct st_moment moment = { .caller = _RET_IP_ };
	const struct st_task *entering;
	u64 start;

	if (!cpu->active)
		return;
	entering = ctx->tasks ? st_tasks_find(ctx->tasks, next) : NULL;
	if (ctx->tasks && !cpu->task && !entering)
		return;

	st_record_enter(cpu);
	moment.time = ktime_get_mono_fast_ns();
	take_due_tick(cpu, &moment);
	start = ktime_get_mono_fast_ns();
	if (records && !is_idle_task(prev) && is_target(cpu, prev))
		st_record_switch_out(cpu, &moment, preempted ? TASK_RUNNING : prev_state);
	cpu->task = entering;
	if (records && !is_idle_task(next) && is_target(cpu, next))
		st_record_switch_in(cpu, next);
	st_counters_rebase(cpu);
	update_timer(cpu);
	st_record_time_handler(&cpu->stats.switches, start);
	st_record_leave(cpu);
}

/* On the CPU itself, with interrupts off. */
static void set_active(struct st_context *ctx, bool active)
{
	struct st_cpu *cpu = this_cpu_ptr(ctx->cpus);

	if (!cpumask_test_cpu(smp_processor_id(), ctx->cpu_mask))
		return;
	st_record_enter(cpu);
	WRITE_ONCE(cpu->active, active);
	cpu->task = active && ctx->tasks ? st_tasks_find(ctx->tasks, current) : NULL;
	st_counters_rebase(cpu);
	update_timer(cpu);
	st_record_flush(cpu);
	st_record_leave(cpu);
}

static void follow_context(void *data)
{
	struct st_context *ctx = data;

	set_active(ctx, ctx->sampling);
}

void st_cpus_set_sampling(struct st_context *ctx, bool sampling)
{
	cpus_read_lock();
	ctx->sampling = sampling;
	on_each_cpu_mask(ctx->cpu_mask, follow_context, ctx, true);
	cpus_read_unlock();
}

static int on_online(unsigned int number, struct hlist_node *node)
{
	struct st_context *ctx = container_of(node, struct st_context, hotplug);

	local_irq_disable();
	follow_context(ctx);
	local_irq_enable();
	/* perf does not restart its counters, and making new ones can need the hotplug lock. */
	WRITE_ONCE(per_cpu_ptr(ctx->cpus, number)->counters_stale, true);
	schedule_work(&ctx->work);
	return 0;
}

static int on_offline(unsigned int number, struct hlist_node *node)
{
	local_irq_disable();
	set_active(container_of(node, struct st_context, hotplug), false);
	local_irq_enable();
	return 0;
}

static bool needs_switches(const struct st_context *ctx)
{
	return ctx->tasks || ctx->config.nr_counters || ctx->config.flags & SAMPLETOP_SWITCHES;
}

int st_cpus_create(struct st_context *ctx)
{
	int number, err;

	ctx->cpus = alloc_percpu_gfp(struct st_cpu, GFP_KERNEL_ACCOUNT);
	if (!ctx->cpus)
		return -ENOMEM;
	for_each_possible_cpu(number) {
		struct st_cpu *cpu = per_cpu_ptr(ctx->cpus, number);

		cpu->ctx = ctx;
		cpu->stats.cpu = number;
		st_hrtimer_setup(&cpu->timer, on_timer, CLOCK_MONOTONIC, TIMER_MODE);
		prandom_seed_state(&cpu->random, get_random_u64());
		cpu->remaining_ns = random_below(cpu, ctx->config.period);
	}
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &ctx->hotplug);
	if (err || !needs_switches(ctx))
		return err;
	return st_probe_attach_named(&ctx->switch_probe, "sched_switch", on_switch, ctx);
}

void st_cpus_detach(struct st_context *ctx)
{
	if (ctx->sampling)
		st_cpus_set_sampling(ctx, false);
	if (!hlist_unhashed(&ctx->hotplug)) {
		cpuhp_state_remove_instance_nocalls(hotplug_state, &ctx->hotplug);
		INIT_HLIST_NODE(&ctx->hotplug);
	}
	if (st_probe_detach(&ctx->switch_probe))
		tracepoint_synchronize_unregister();
}

void st_cpus_destroy(struct st_context *ctx)
{
	int number;

	if (!ctx->cpus)
		return;
	for_each_possible_cpu(number)
		st_ring_put(per_cpu_ptr(ctx->cpus, number)->ring);
	free_percpu(ctx->cpus);
	ctx->cpus = NULL;
}

int st_cpus_module_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "sampletop:online", on_online,
					    on_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void st_cpus_module_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

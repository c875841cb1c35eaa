// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/timer.h>

#include "compat.h"
#include "record.h"
#include "wakeups.h"

/* A hard interrupt can come in the middle of a timer's softirq, so each level has its flag. */
static bool *timer_flag(struct st_context *ctx)
{
	return &this_cpu_ptr(ctx->cpus)->in_timer[!!in_hardirq()];
}

static void on_hrtimer_entry(void *ctx, struct hrtimer *timer, ST_HRTIMER_NOW now)
{
	*timer_flag(ctx) = true;
}

static void on_hrtimer_exit(void *ctx, struct hrtimer *timer)
{
	*timer_flag(ctx) = false;
}

static void on_timer_entry(void *ctx, struct timer_list *timer, unsigned long base_clock)
{
	*timer_flag(ctx) = true;
}

static void on_timer_exit(void *ctx, struct timer_list *timer)
{
	*timer_flag(ctx) = false;
}

static enum st_waker find_waker(struct st_context *ctx)
{
	/* A CPU that polls while idle gets no interrupt, and runs its handlers in the idle task. */
	if (in_task())
		return is_idle_task(current) ? ST_WAKER_HARDIRQ : ST_WAKER_TASK;
	if (*timer_flag(ctx))
		return ST_WAKER_TIMER;
	return in_hardirq() || in_nmi() ? ST_WAKER_HARDIRQ : ST_WAKER_SOFTIRQ;
}

/* In the waker's context. For another task than the current one, interrupts are off. */
static void on_waking(void *data, struct task_struct *woken)
{
	struct st_moment moment = { .caller = _RET_IP_ };
	struct st_context *ctx = data;
	struct st_cpu *cpu = this_cpu_ptr(ctx->cpus);

	/* A task that is woken on its own CPU has not left it, and now will not. */
	if (woken == current || !READ_ONCE(cpu->active) || !st_cpus_is_target(ctx, woken))
		return;
	if (!st_record_enter(cpu)) {
		atomic64_inc(&cpu->nested_wakeups);
		return;
	}
	moment.time = ktime_get_mono_fast_ns();
	st_record_wakeup(cpu, &moment, woken, find_waker(ctx), st_cpus_is_target(ctx, current));
	st_record_time_handler(&cpu->stats.wakeups, moment.time);
	st_record_leave(cpu);
}

/* An exit is attached before its entry, so that no flag is left set. */
static const struct {
	const char *name;
	void *function;
} probes[ST_WAKEUP_PROBES] = {
	{ "hrtimer_expire_exit", on_hrtimer_exit },
	{ "hrtimer_expire_entry", on_hrtimer_entry },
	{ "timer_expire_exit", on_timer_exit },
	{ "timer_expire_entry", on_timer_entry },
	{ "sched_waking", on_waking },
};

int st_wakeups_attach(struct st_context *ctx)
{
	int err = 0;

	if (!(ctx->config.flags & SAMPLETOP_WAKEUPS))
		return 0;
	for (int i = 0; !err && i < ST_WAKEUP_PROBES; i++)
		err = st_probe_attach_named(&ctx->wakeup_probes[i], probes[i].name,
					    probes[i].function, ctx);
	return err;
}

void st_wakeups_detach(struct st_context *ctx)
{
	bool running = false;

	for (int i = 0; i < ST_WAKEUP_PROBES; i++)
		running |= st_probe_detach(&ctx->wakeup_probes[i]);
	if (running)
		tracepoint_synchronize_unregister();
}

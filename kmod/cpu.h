/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A context's share of one CPU: when it ticks, what it does at a switch, and hotplug. */
#ifndef SAMPLETOP_CPU_H
#define SAMPLETOP_CPU_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>

#include "context.h"

/* Only its own CPU writes this, with interrupts off, but where a comment says otherwise. */
struct st_cpu {
	struct st_context *ctx;
	struct st_ring *ring;		    /* set once, by ADD_RING */
	struct st_counters __rcu *counters; /* replaced under the context's lock */
	bool counters_stale; /* the CPU came online, and the worker has not seen to it yet */
	u64 event_failures;  /* under the context's lock */

	bool active;		    /* the context is sampling, and the CPU is online and chosen */
	const struct st_task *task; /* the running task, if it is followed */

	/* The timer measures the target's time: it keeps what is left while others run. */
	struct hrtimer timer;
	bool armed;
	s64 remaining_ns;
	struct rnd_state random;

	/* Throttling: the rate is divided by 1 << shift. */
	unsigned int shift;
	unsigned int window_ticks;
	unsigned int window_permille; /* each tick's share of its period, summed */
	u64 overflows_skipped;
	u64 weight_skipped;
	u64 last_overflow_ns;

	/* Written by the sampled event's handler, or while that event is disabled. */
	u64 count_at_overflow;
	atomic64_t unsignalled; /* ticks */

	bool in_timer[2]; /* a timer's function is running in a softirq; in a hard interrupt */

	/* See st_record_enter(). */
	unsigned int sequence;
	atomic64_t nested; /* ticks; an NMI adds to it at any time */
	atomic64_t nested_wakeups;
	u64 losses_reported;
	unsigned int shift_reported;
	struct sampletop_cpu_stats stats;
};

int st_cpus_module_init(void);
void st_cpus_module_exit(void);

/* All of these need the context's lock. After a failure to create, detach and destroy. */
int st_cpus_create(struct st_context *ctx);
/* When this returns, every CPU has taken the change up and has flushed its losses to its ring. */
void st_cpus_set_sampling(struct st_context *ctx, bool sampling);
/* Stops for good. No handler is running when this returns. */
void st_cpus_detach(struct st_context *ctx);
void st_cpus_destroy(struct st_context *ctx);

/* For any task, in any context. */
bool st_cpus_is_target(const struct st_context *ctx, struct task_struct *task);

/*
 * The sampled event overflowed on this CPU after `period` events, and perf has throttled it if
 * `held`. Safe in an NMI.
 */
void st_cpu_overflow(struct st_cpu *cpu, struct pt_regs *regs, u64 period, bool held);

#endif

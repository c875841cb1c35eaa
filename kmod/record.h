/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing records to this CPU's ring, and accounting for each one that is not written. */
#ifndef SAMPLETOP_RECORD_H
#define SAMPLETOP_RECORD_H

#include "cpu.h"

/* When and where the current task was caught. */
struct st_moment {
	u64 time;
	struct pt_regs *regs; /* what was interrupted; NULL in a direct call */
	unsigned long caller; /* where that call returns to */
	bool switching;	      /* the counters are already rebased for the next task */
};

enum st_waker {
	ST_WAKER_TASK,
	ST_WAKER_SOFTIRQ,
	ST_WAKER_HARDIRQ,
	ST_WAKER_TIMER,
};

/*
 * Brackets every change to a CPU's ring and accounts, with interrupts off. The sequence is odd in
 * between, which makes a reader of the accounts retry and an NMI stay out: for it, this fails.
 */
static inline bool st_record_enter(struct st_cpu *cpu)
{
	/* An NMI between the load and the store must not take the count back. */
	if (READ_ONCE(cpu->sequence) & 1)
		return false;
	this_cpu_inc(cpu->ctx->cpus->sequence);
	smp_wmb();
	return true;
}

static inline void st_record_leave(struct st_cpu *cpu)
{
	smp_store_release(&cpu->sequence, cpu->sequence + 1);
}

/* Between enter and leave. */
void st_record_sample(struct st_cpu *cpu, const struct st_moment *moment, u64 weight);
void st_record_switch_out(struct st_cpu *cpu, const struct st_moment *moment, unsigned int state);
void st_record_switch_in(struct st_cpu *cpu, struct task_struct *next);
/* `inside` is whether the current task is the target's. */
void st_record_wakeup(struct st_cpu *cpu, const struct st_moment *moment, struct task_struct *woken,
		      enum st_waker waker, bool inside);
/* Writes the losses and the change of rate that the reader has not been told of, if they fit. */
void st_record_flush(struct st_cpu *cpu);
/* Counts one call of a handler that began at `start`, and returns how long it took. */
u64 st_record_time_handler(struct sampletop_account *account, u64 start);

/* A consistent copy of any CPU's accounts. May sleep. */
void st_record_read_stats(struct st_cpu *cpu, struct sampletop_cpu_stats *stats);

#endif

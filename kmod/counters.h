/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A context's perf events on each CPU: the one that it samples on, and those that samples carry. */
#ifndef SAMPLETOP_COUNTERS_H
#define SAMPLETOP_COUNTERS_H

#include "cpu.h"

/* Checks the events of a configuration whose nr_counters is in range. */
int st_counters_check(const struct sampletop_config *config);

/* These need the context's lock. EBUSY means that the PMU has no counter free. */
int st_counters_create(struct st_context *ctx);
void st_counters_destroy(struct st_context *ctx);
int st_counters_enable(struct st_context *ctx);
void st_counters_disable(struct st_context *ctx);
/* A PMU that lost an interrupt never raises another. This counts the loss and restarts it. */
void st_counters_restart_stalled(struct st_cpu *cpu);
/* Gives new events to the CPUs that have come online. */
void st_counters_revive(struct st_context *ctx);

/*
 * On the CPU itself, between st_record_enter() and leave. Writes what the current task has counted
 * on this CPU since its last take, and returns a bit for each counter that was counting.
 */
u8 st_counters_take(struct st_cpu *cpu, u64 *deltas);
/* Likewise, at a switch once cpu->task is the next task. Keeps the counts of the one that leaves.
 */
void st_counters_rebase(struct st_cpu *cpu);

#endif

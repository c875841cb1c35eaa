// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes up for the samples that short tasks miss. An inherited event starts a whole period anew in
 * each task and on each CPU, so the time from a task's last sample to its end is never sampled,
 * and a task shorter than a period gets no sample at all.
 *
 * - Switch records give each task's CPU time, which is compared with its samples when it ends. For
 *   each period that is missing, the caller adds a sample that is marked as such. A parent is
 *   compared at each fork too: the kernel may trade its events with a child's, which then ends.
 * - While much would be missing, a second, fast clock runs too. Its ticks stand for the first
 *   2.5 periods of each task, in place of the ordinary ones, and are thinned to the ordinary rate.
 *   Ordinary ticks then stand for half a period on either side, so that they are right on average.
 */
#pragma once

#include "base/map.h"

struct short_tasks {
	/* Set these, and zero the rest. */
	uint64_t period; /* in nanoseconds */
	unsigned factor; /* fast ticks in a period; 0 if there is no fast clock */
	unsigned cpus;
	bool weighs_time; /* otherwise a sample's weight is cycles */
	bool user_only;	  /* ticks in the kernel are not seen */

	bool is_fast;		 /* the fast clock should run */
	struct map tasks;	 /* by tid */
	int64_t owed;		 /* missing time that has no sample yet */
	double weights, squares; /* sums over the ordinary ticks */
	uint64_t seen, ticked;	 /* of ended tasks: their time in samples, and in all their ticks */
	uint64_t window_start, window_ticks, window_missed;
	unsigned block_ticks, block_choice; /* of each `factor` fast ticks, one is kept */
	uint64_t random;
};

void short_tasks_deinit(struct short_tasks *tasks);

/* The weight of a sample that stands for one period. */
uint64_t short_tasks_weight(const struct short_tasks *tasks);
/* Each takes a tick, and returns whether to keep it as a sample. */
bool short_tasks_tick(struct short_tasks *tasks, uint32_t tid, uint64_t weight);
bool short_tasks_fast_tick(struct short_tasks *tasks, uint32_t tid);
/* Switches may come in any order. */
void short_tasks_switch(struct short_tasks *tasks, uint32_t tid, bool in, uint64_t time);
/* Some switches were lost, so no CPU time so far can be trusted. */
void short_tasks_forget(struct short_tasks *tasks);
/*
 * These two come after all the ticks and switches before them; for a fork, before `now`. Each
 * returns how many samples to add for missing time. `*cpu_time` gets all of the task's, or 0 if
 * unknown.
 */
unsigned short_tasks_fork(struct short_tasks *tasks, uint32_t parent, uint32_t child, uint64_t now);
unsigned short_tasks_end(struct short_tasks *tasks, uint32_t tid, uint64_t time,
			 uint64_t *cpu_time);
/* Returns whether `is_fast` has changed. */
bool short_tasks_step(struct short_tasks *tasks, uint64_t now);
/* Forgets tasks whose end was not reported. Call it every second or so. */
void short_tasks_sweep(struct short_tasks *tasks);

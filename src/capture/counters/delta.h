// SPDX-License-Identifier: GPL-2.0-or-later
/* Counter deltas: what was counted since the last report, as count rows. */
#pragma once

#include "base/map.h"
#include "capture/counters/plan.h"

/* These come in arrays, by counter id. */
struct counter_delta {
	uint64_t raw, enabled, running;
};

/* Whose they are, and when. `pid` is 0 for the whole of a CPU or cgroup; `cpu` may be -1. */
struct delta_label {
	uint64_t time, span;
	pid_t pid;
	int cpu;
};

/* Adds a row for each counter that has counted anything, and clears the deltas. */
void counter_deltas_flush(struct counter_delta *deltas, const struct counter_plan *plan,
			  struct raw_batch *batch, struct delta_label label);

/* The deltas of many processes. Starts as `{ 0 }`, but for `flushed`. */
struct counter_parts {
	struct map deltas;
	uint64_t flushed;
};

struct counter_delta *counter_parts_of(struct counter_parts *parts, const struct counter_plan *plan,
				       uint32_t pid, int cpu);
/* Reports those that `only` has, or all for NULL, and forgets them all. */
void counter_parts_flush(struct counter_parts *parts, const struct counter_plan *plan,
			 const struct map *only, struct raw_batch *batch, uint64_t now);
void counter_parts_deinit(struct counter_parts *parts);

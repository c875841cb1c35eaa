// SPDX-License-Identifier: GPL-2.0-or-later
/* What probes cost the target: one hit, measured in this process, and the limit on all of them. */
#pragma once

#include "capture/calls/probes.h"
#include "capture/calls/uprobes.h"

/* Nanoseconds a hit of a uprobe, or for NULL of a breakpoint. False if they do not work here. */
bool probe_cost_measure(uint64_t *cost, const struct probes *probes, struct uprobes *uprobes,
			struct error *err);
/* How many execute breakpoints a thread can have. */
unsigned probe_count_breakpoints(void);

enum {
	BUDGET_PERCENT = 8 /* of the elapsed time, which makes a slowdown of under 9% */
};

/* A leaky bucket for each thread, and one for all CPUs. Starts with `cpus`, and zeros. */
struct probe_budget {
	unsigned cpus;
	struct map threads; /* by tid: the time by which it will have earned what it has spent */
	uint64_t all;
	uint64_t dearest_hit;
};

/* False if the probes have now cost too much. */
bool probe_budget_spend(struct probe_budget *budget, uint32_t tid, uint64_t time, uint64_t hits,
			uint64_t hit_cost);
/* Leaves the other functions some room once one has been dropped. */
void probe_budget_relieve(struct probe_budget *budget, uint64_t now);
/* Forgets the threads that have earned all that they spent. */
void probe_budget_sweep(struct probe_budget *budget, uint64_t now);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums the exits in a query's window: for each VM and vCPU, by reason, and then by guest function.
 */
#pragma once

#include "query/views/task_totals.h"

struct exit_total {
	const char *name; /* of the reason or the function */
	uint64_t count, duration;
	VEC(struct exit_total *) parts; /* a VM's or a vCPU's reasons; a reason's functions */
};

/* Starts as `{ 0 }`. */
struct exit_totals {
	struct map totals;
	struct arena arena;
	uint64_t read_until; /* 0 if exits were not watched in the window */
	uint64_t lost;
};

void exit_totals_collect(struct exit_totals *exits, const struct query *query,
			 const struct task_totals *tasks);
void exit_totals_deinit(struct exit_totals *exits);
/* Those of a process_totals or a thread_totals, or NULL. Parts come longest or commonest first. */
const struct exit_total *exit_totals_of(const struct exit_totals *exits, const void *owner);

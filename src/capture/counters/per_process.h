// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts chosen processes by themselves, beside a system-wide count. Starts as `{ 0 }`. */
#pragma once

#include "capture/counters/instance.h"
#include "capture/readings/pace.h"

struct counter_apart {
	struct counter_plan plan;
	bool is_planned;
	VEC(struct counter_seat) seats; /* those of one process are adjacent */
	struct pace pace;
};

/* A process that cannot be counted gets no rows. */
void counter_apart_add(struct counter_apart *apart, const struct source_setup *setup, pid_t pid,
		       uint64_t now);
/* Takes its last reading. */
void counter_apart_remove(struct counter_apart *apart, pid_t pid, struct raw_batch *batch,
			  uint64_t now);
void counter_apart_read(struct counter_apart *apart, struct raw_batch *batch, uint64_t now);
void counter_apart_deinit(struct counter_apart *apart);

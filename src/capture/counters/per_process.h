// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts chosen processes by themselves, beside a system-wide count. Starts as `{ 0 }`. */
#pragma once

#include "capture/counters/instance.h"
#include "capture/readings/pace.h"

struct per_process {
	struct counter_plan plan;
	bool is_planned;
	VEC(struct counter_instance) instances; /* those of one process are adjacent */
	struct pace pace;
};

/* A process that cannot be counted gets no rows. */
void per_process_add(struct per_process *per_process, const struct source_setup *setup, pid_t pid,
		     uint64_t now);
/* Takes its last reading. */
void per_process_remove(struct per_process *per_process, pid_t pid, struct raw_batch *batch,
			uint64_t now);
void per_process_read(struct per_process *per_process, struct raw_batch *batch, uint64_t now);
void per_process_deinit(struct per_process *per_process);

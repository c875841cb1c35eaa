/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each CPU has spent its time on, from /proc/stat. Starts as `{ 0 }`. */
#pragma once

#include "base/vec.h"
#include "profile/rows.h"

#define CPU_TIMES_PATH "/proc/stat"

struct cpu_clock {
	struct cpu_time_row totals;
	struct cpu_time_row gained; /* between the last two readings, if it was online at both */
	bool was_online, is_online; /* at those */
};

struct cpu_times {
	VEC(struct cpu_clock) cpus; /* by number */
};

void cpu_times_read(struct cpu_times *times, const char *path);

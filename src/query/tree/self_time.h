/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A timed call's self time: its own, less that of the timed calls in it. */
#pragma once

#include "query/intervals.h"

/* Starts as `{ 0 }`. */
struct self_times {
	struct map threads; /* by serial */
};

/* Takes calls in the order of an interval scan, and gives each one's self time in the window. */
uint64_t self_times_add(struct self_times *times, const struct whole_interval *call);
void self_times_deinit(struct self_times *times);

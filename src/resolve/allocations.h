/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sampled allocations and their frees, as the events `alloc` and `live`. Starts as `{ 0 }`. */
#pragma once

#include "resolve/intervals.h"

struct allocations {
	struct intervals live;
	size_t memory; /* that `live` may take; 0 is no limit */
};

void allocations_deinit(struct allocations *allocations);
/* Takes a RAW_ALLOC or RAW_FREE; or a fork, exec or exit, after the tasks have. */
void allocations_apply(struct allocations *allocations, const struct activity *activity);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sampled allocations and their frees, as the events `alloc` and `live`. Starts as `{ 0 }`. */
#pragma once

#include "resolve/live_blocks.h"

struct allocations {
	struct live_blocks live;
	size_t memory;	   /* that `live` may take; 0 is no limit */
	uint64_t interval; /* the mean bytes between samples */
	/* The number, plus 1, of the last segment with the notice that `live` was thinned. */
	uint32_t told_thinning;
};

void allocations_deinit(struct allocations *allocations);
/* Sees every row, with its thread if it has one: it needs the events and the memory readings. */
void allocations_see_row(struct allocations *allocations, const struct activity *activity);
/* Takes a RAW_ALLOC or RAW_FREE; or a fork, exec or exit, after the tasks have. */
void allocations_apply(struct allocations *allocations, const struct activity *activity);
/* At the start of a segment. */
void allocations_restate(struct allocations *allocations, struct open_segment *segment,
			 uint64_t time);

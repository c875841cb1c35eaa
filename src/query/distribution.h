/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Percentiles of durations, in bounded memory. */
#pragma once

#include "query/sheet.h"

enum {
	PERCENTILE_UNIT = 10000, /* percentiles are given in this many parts of a percent */
	/* Past this many values only counts are kept, and percentiles are right to within 0.4%. */
	DISTRIBUTION_EXACT_MAX = 1 << 18,
};

/* Starts as `{ 0 }`. */
struct distribution {
	uint64_t count, total, least, greatest;
	VEC(uint64_t) values;
	uint64_t *buckets;
};

void distribution_add(struct distribution *distribution, uint64_t value);
/* Unset if there is no value, and an estimate if there are too many. */
struct cell distribution_percentile(struct distribution *distribution, unsigned percent);
void distribution_deinit(struct distribution *distribution);

/*
 * The least of the greatest 1% for p99, and so on: the value at index count * 99 / 100 in sorted
 * order. It reorders the values, of which there must be some.
 */
uint64_t percentile_of(uint64_t *values, size_t count, uint32_t parts);

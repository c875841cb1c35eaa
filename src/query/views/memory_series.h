/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory over time, for the time strip and the timeline. */
#pragma once

#include "query/query.h"

struct memory_series {
	bool known;	/* the profile has readings of memory for this selection */
	bool is_system; /* it is the use of the cgroup or machine, not a sum of processes */
	uint64_t limit; /* of that; or 0 */
	uint64_t most;	/* the greatest of the steps */
};

/*
 * Sets each of `count` equal steps of the query's window to the most bytes that were resident in
 * it, summed over the processes that the filter takes. A change is spread over the time before
 * the reading that found it, which is when it happened. A new peak that was over by the next
 * reading shows at that reading.
 */
struct memory_series memory_series_build(const struct query *query, uint64_t *steps, size_t count);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The profile: all that views and reports can see. It grows by chunks, the same way live and in
 * replay. One thread owns it, so nothing here takes a lock. Starts as `{ 0 }`.
 */
#pragma once

#include "profile/segment.h"

struct profile {
	VEC(struct segment *) segments; /* oldest first */
	uint64_t start, end;		/* the time that they cover; `start` rises with eviction */
	uint64_t revision;		/* rises with each change */
	size_t gap_bytes;		/* rows made up in place of damaged ones */

	/* Old segments are evicted to stay within these, where they are not 0. */
	size_t memory_budget;
	uint64_t time_budget;
	uint32_t evicted_below; /* a segment's number; 0 while nothing has been evicted */

	/*
	 * For one that is read from a file, unless 0. Queries stay near the target where that costs
	 * only time, and refuse what needs more than the limit. See query/scan/budget.h.
	 */
	size_t memory_target, memory_limit;
};

void profile_deinit(struct profile *profile);
/* Copies the chunk in. Pointers into segments do not outlast this call. */
bool profile_add(struct profile *profile, const struct chunk *chunk, struct error *err);
size_t profile_size(const struct profile *profile);
/* The newest segment that describes the run (its row, events, CPUs and counters), or NULL. */
const struct segment *profile_description(const struct profile *profile);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Spaces out readings that turn out to be costly. Starts as `{ 0 }`. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

struct pace {
	bool forced;	/* take every reading: it is the last, or its times were asked for */
	uint64_t taken; /* when the last reading was */
	uint64_t due, cpu_time;
};

/* The time since the last reading if one should be taken now, and pace_end() called; else 0. */
static inline uint64_t pace_begin(struct pace *pace, uint64_t now)
{
	if (now < pace->due && !pace->forced)
		return 0;

	uint64_t span = MAX(sub_or_zero(now, pace->taken), 1);

	pace->taken = now;
	pace->cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
	return span;
}

/* A source may use a thousandth of a core, but is never silent for long. */
static inline void pace_end(struct pace *pace)
{
	uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - pace->cpu_time;

	pace->due = pace->taken + MIN(cost * 1000, 4 * SEC);
}

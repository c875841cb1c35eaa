// SPDX-License-Identifier: GPL-2.0-or-later
/* The CPU time of a selection. It comes from the kernel's clocks wherever they were read. */
#pragma once
#include "query/query.h"

struct times {
	bool known;
	uint64_t user, kernel;
	uint64_t estimated;    /* the part of those two that comes from samples, not readings */
	struct window covered; /* the part of the window that has readings */
};

/* What the readings say. Follows the window, and the terms about tasks and CPUs. */
struct times times_read(const struct query *query);
/*
 * The same, with an estimate of the time that no reading covers: that since the last one of an
 * unfinished run, and the last moments of the selected threads.
 */
struct times times_of(const struct query *query);
/* How long the selected threads were ready to run, but had no CPU. */
uint64_t times_runnable(const struct query *query);

/* The query's filter, whose terms it shares. A reading may reach back before the oldest segment. */
static inline struct filter times_filter(const struct query *query)
{
	struct filter filter = *query->filter;

	filter.from = MAX(filter.from, query->profile->start);
	return filter;
}

/* The part of a reading's value that lies in the filter's window. */
static inline uint64_t times_part(const struct filter *filter, uint64_t value, uint64_t time,
				  uint64_t span)
{
	uint64_t overlap = filter_overlap(filter, time, span);

	if (!span)
		return filter_takes_time(filter, time) ? value : 0;
	return overlap == span ? value : mul_div(value, overlap, span);
}

/* Whether a segment can have readings in the window. One may reach back into the segment before. */
static inline bool times_reach(const struct filter *filter, const struct segment *segment)
{
	return segment->end >= filter->from;
}

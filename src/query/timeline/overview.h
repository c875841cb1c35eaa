/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each segment's spans, merged in bins of about 32 samples. A timeline whose columns are wider than
 * that reads these in place of the samples. They serve any window and any filter on tasks.
 */
#pragma once

#include "query/timeline/bins.h"

struct overview_thread {
	uint32_t thread, level; /* the thread is a row of the segment */
	struct binned binned;
};

struct overview {
	uint64_t revision;
	VEC(struct overview_thread) threads;
};

/* What is kept from one timeline to the next. Starts as `{ 0 }`. */
struct overviews {
	struct span_labels labels;
	struct map by_segment;
	uint64_t made_for; /* the filter */
};

void overviews_deinit(struct overviews *overviews);
/* The width of the bins of a segment's overview. */
uint64_t overview_step(const struct segment *segment, const struct span_events *events);
/*
 * Brings up to date those of the segments in the query's window whose bins are at most `step` wide,
 * and drops those that are of no more use. False if cancelled; what was done is kept.
 */
bool overviews_update(struct overviews *overviews, const struct query *query, uint64_t step);
/* The segment's, if it is up to date; or NULL. */
const struct overview *overviews_find(const struct overviews *overviews,
				      const struct segment *segment);
/* Whether any of the segment's spans may lie in the window. */
bool overview_touches(const struct segment *segment, const struct span_events *events,
		      struct window window);

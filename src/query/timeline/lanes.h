/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arranges a timeline's threads in lanes, the rows of the screen. */
#pragma once

#include "query/timeline/timeline.h"

enum lanes_by {
	LANES_BY_THREAD,  /* under their processes */
	LANES_BY_PROCESS, /* one lane each */
	LANES_BY_NAME,	  /* threads of one name take turns in as few lanes as they need */
	LANES_BY_COUNT
};

enum lane_kind {
	LANE_THREADS, /* one thread at a time */
	LANE_SUM,     /* several at once */
	LANE_CALLS,
};

struct lane {
	enum lane_kind kind;
	unsigned level;	     /* of spans */
	unsigned indent;     /* 0 if it starts a group */
	const char *title;   /* may be "" */
	size_t first, count; /* in `members` */
	struct narrowing narrowing;
};

/* Starts as `{ 0 }`. It points into the timeline. */
struct lanes {
	VEC(struct lane) all;
	VEC(const struct timeline_thread *) members;
	struct arena arena;
};

void lanes_deinit(struct lanes *lanes);
/* What suits the profile: by name if it has many short tasks. */
enum lanes_by lanes_choose(const struct timeline *timeline);
/* Of many threads, those with no spans are left out; but not the one with the serial `kept`. */
void lanes_arrange(struct lanes *lanes, const struct timeline *timeline, enum lanes_by by,
		   uint64_t kept);
bool lane_holds(const struct lanes *lanes, const struct lane *lane, uint64_t serial);

/* What one column of a lane shows. */
struct lane_cell {
	const struct timeline_thread *thread; /* NULL if none was alive */
	const struct span *span; /* one of the top function in its state; NULL if none is known */
	uint64_t times[SPAN_STATES];
	uint32_t count; /* as in struct span, of its state */
	double height;	/* time spent running or in calls, as a share of what the lane has room for
			 */
	bool wakes;	/* the thread woke another */
};

/* Fills one cell for each column. */
void lane_paint(const struct lanes *lanes, const struct lane *lane, const struct timeline *timeline,
		struct lane_cell *cells);

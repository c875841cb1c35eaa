/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The timeline: what each thread did in each of the equal columns of the query's window. */
#pragma once

#include "query/sheet.h"
#include "query/timeline/overview.h"

struct timeline_thread {
	uint64_t serial, process; /* the process is a serial too */
	uint32_t tid, pid;
	const char *name, *process_name;
	uint64_t start, end;		   /* as in thread_row */
	struct window active;		   /* from its first span to its last */
	uint64_t running;		   /* in the window */
	struct binned levels[SPAN_LEVELS]; /* in the columns' bins */
	VEC(uint64_t) wakeups;		   /* when it woke others, if few enough to show */
};

struct timeline {
	struct window window;
	uint64_t step; /* the time in a column */
	size_t columns;
	struct span_events events;
	const struct span_labels *labels;

	VEC(struct timeline_thread) threads; /* all that pass the filter and live in the window */
	uint64_t *running, *runnable;	     /* by column: the time of all threads */
	size_t ended;			     /* the threads of the whole profile that have ended */

	struct map places; /* by serial: a place in `threads`, plus 1 */
	struct arena arena;
};

/* NULL if cancelled. It borrows the labels of `overviews`. */
struct timeline *timeline_build(const struct query *query, size_t columns,
				struct overviews *overviews);
void timeline_destroy(struct timeline *timeline); /* takes NULL */
/* Makes the overviews that a timeline of the query's window may need. False if cancelled. */
bool timeline_prepare(const struct query *query, struct overviews *overviews);

/* The thread with this serial, or NULL. */
const struct timeline_thread *timeline_find(const struct timeline *timeline, uint64_t serial);

/* The column that holds the time, or the nearest one. */
static inline size_t timeline_column(const struct timeline *timeline, uint64_t time)
{
	return MIN(sub_or_zero(time, timeline->window.from) / timeline->step,
		   timeline->columns - 1);
}

static inline struct window timeline_bounds(const struct timeline *timeline, size_t column)
{
	uint64_t from = MIN(timeline->window.from + column * timeline->step, timeline->window.to);

	return (struct window){ from, MIN(from + timeline->step, timeline->window.to) };
}

/* What a timeline of these events cannot know, as a sentence; or NULL. */
const char *timeline_caveat(const struct span_events *events);
/* Every span of the window, unmerged, thread by thread. NULL if cancelled or too large. */
struct sheet *timeline_sheet(const struct query *query);

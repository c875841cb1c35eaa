/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the readings of memory say at the end of a query's window, by process and for the system. */
#pragma once

#include "query/query.h"
#include "query/sheet.h"

enum {
	MEMORY_TREND_STEPS = 8
};

/* Text lasts until the profile changes. */
struct resident_totals {
	struct process_row row;
	const char *name;
	bool is_selected; /* the filter takes one of its threads */
	bool has_ended;	  /* by the window's end */
	bool is_read;	  /* `last` is set */
	struct memory_row last;
	uint64_t peak; /* since the process began, whatever the window's start; 0 if unknown */
	bool peak_is_lower_bound;
	uint64_t major_faults; /* in the window */
	uint64_t trend[MEMORY_TREND_STEPS];

	bool has_last_row;
	uint64_t earlier_faults;
};

struct memory_totals {
	struct window window;
	/* Sizes are the last reading's, and the rest is summed. With no reading, `limit` is 0. */
	struct system_memory_row system;
	uint64_t most_used;
	uint64_t family_peak; /* see MEMORY_FAMILY_PEAK */

	const struct profile *profile;
	struct map by_serial;
	struct arena arena;
};

static inline uint64_t memory_resident(const struct memory_row *row)
{
	return row->anonymous + row->file + row->shared;
}

static inline bool memory_has_sizes(const struct memory_row *row)
{
	return !(row->flags & (MEMORY_ENDED | MEMORY_FAMILY_PEAK));
}

/* Only lists the processes, for a caller of memory_totals_walk(). */
void memory_totals_init(struct memory_totals *totals, const struct query *query);
/* Whether the filter leaves out a process, so that the system's readings do not apply. */
bool memory_totals_leaves_out(const struct memory_totals *totals);
/* Calls `visit` for every row of the profile, oldest first. */
void memory_totals_walk(struct memory_totals *totals,
			void (*visit)(void *context, struct resident_totals *process,
				      const struct memory_row *row),
			void *context);
/* Lists the processes, and works out all the figures. */
void memory_totals_collect(struct memory_totals *totals, const struct query *query);
/* All zeros for a process that the profile lacks. */
const struct resident_totals *memory_totals_find(const struct memory_totals *totals,
						 uint64_t serial);
/* The system's use, and a peak that belongs to no known process. */
void memory_totals_add_notes(const struct memory_totals *totals, struct sheet *sheet);
void memory_totals_deinit(struct memory_totals *totals);

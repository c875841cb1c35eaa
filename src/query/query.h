/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A query: a profile, a filter and options. Every result owns its memory, names included, so it
 * stays valid while the profile grows or evicts. Names in results are raw: pass them through
 * text_printable().
 */
#pragma once

#include "base/map.h"
#include "profile/event_type.h"
#include "query/filter.h"
#include "query/key.h"

/* The values in `struct query`'s map of rows that the user has opened or closed. */
enum row_state {
	ROW_STATE_OPEN = 1,
	ROW_STATE_CLOSED
};

/* The index of "wall", an event that no profile stores: CPU time and off-CPU time together. */
enum {
	EVENT_WALL = EVENTS_MAX - 1
};

/* As `least_percent`: no row is left out, even where a report would choose a limit by itself. */
#define QUERY_EVERY_ROW (-1.0)

/* Optional parts of a result. */
struct query_extras {
	bool trends;	       /* each row's history through the window */
	bool fold_idle;	       /* the waits of idle threads become one row */
	bool exit_reasons;     /* rows under each vCPU */
	unsigned only_columns; /* enum column_flag: a tree's other columns are not worked out */
	/* Messages for an empty tree, in place of the default ones, which suggest flags. */
	const char *if_no_samples_yet, *if_all_filtered;
	/* A tree that does not fit in memory is empty; with this, it is NULL and sets the flag. */
	bool *too_large;
	size_t node_bytes; /* what the asker will need for each of its nodes */
};

struct query {
	const struct profile *profile;
	const struct filter *filter;

	/* All that follows is optional. */

	/* What to compare with: another window of this profile, or another profile. */
	const struct profile *baseline_profile; /* NULL is `profile` */
	const struct filter *baseline;
	bool has_drift;
	double drift_percent; /* by which all rows may move alike between two runs of one program */

	struct keys by; /* none is KEY_FUNCTION */
	bool bottom_up, fold_recursion;
	struct query_extras extras;
	double least_percent;	  /* a report leaves out rows whose total is below this */
	size_t most_rows;	  /* of a view that has a row for each wait or call; 0 is 1,000 */
	const struct map *opened; /* row id to enum row_state; see tree_sheet() */

	/*
	 * Called every few milliseconds of long work, with the part done from 0 to 1. If it returns
	 * false the result is NULL; what was worked out for each segment stays cached, so asking
	 * again is quicker. It must not change the profile.
	 */
	bool (*progress)(void *context, double done);
	void *progress_context;
};

static inline bool query_go_on(const struct query *query, double done)
{
	return !query->progress || query->progress(query->progress_context, done);
}

struct window {
	uint64_t from, to;
};

/* The filter's window, cut to the time that the profile covers. */
struct window query_window(const struct query *query);
/* The index of the event that the query is about. */
uint32_t query_event(const struct query *query);
/* A bit for each event whose samples the query takes: its own, or the two of EVENT_WALL. */
uint64_t query_event_bits(const struct query *query);
/* Whether the profile has both events that EVENT_WALL needs; and whether the query is about it. */
bool query_has_wall(const struct profile *profile);
bool query_is_wall(const struct query *query);
/* The same query about its baseline. */
struct query query_baseline(const struct query *query);

/* The run's row, or zeros; and text that it or an event's row refers to. */
struct run_row query_run(const struct profile *profile);
const char *query_run_text(const struct profile *profile, text_id text);
/* An event's row; all zeros if the profile has no such event. */
struct event_row query_event_row(const struct profile *profile, uint32_t event);
/* What the samples of the query's event mean. */
const struct event_type *query_event_type(const struct query *query);
/* Valid until the profile changes. */
const char *query_event_name(const struct profile *profile, uint32_t event);
/* A bit for each event that has samples anywhere in the profile. */
uint64_t query_sampled_events(const struct profile *profile);
/* A bit for each event of this type, with samples or not. */
uint64_t query_events_of_type(const struct profile *profile, const struct event_type *type);
/* Sets filter->event by name. The error lists the events that there are. */
bool query_choose_event(const struct profile *profile, const char *name, struct filter *filter,
			struct error *err);
/* The same for the query's event in another profile, where "cycles:u" also matches "cycles". */
bool query_match_event(const struct query *query, const struct profile *other,
		       struct filter *filter, struct error *err);
/* Calls `say` once for each different notice, oldest first. */
void query_notices(const struct profile *profile, void (*say)(void *context, const char *notice),
		   void *context);

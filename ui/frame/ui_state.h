/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all views share: the session, and the one selection with the steps that led to it. */
#pragma once

#include "pipeline/session.h"
#include "query/sheet.h"
#include "ui/widgets/search.h"
#include "ui/term/theme.h"
#include "ui/frame/time_window.h"

/* A crumb of the breadcrumb. Each term of the filter has one; the others occur at most once. */
enum step {
	STEP_TERM,
	STEP_TIME,
	STEP_SEARCH,
	STEP_BASELINE,
	STEP_FAST_BASELINE,
};

/* The code under the cursor. */
struct cursor {
	char *function, *module; /* a name and a path; either may be NULL */
	bool picked;		 /* the user moved there, so the next view opens on it */
};

/* A place on the timeline. */
struct place {
	uint64_t time, serial; /* the serial is a thread's */
	unsigned level;	       /* as in query/timeline/spans.h */
	unsigned states; /* if not 0, it is about what had one of these at exactly that time */
	uint64_t waiter; /* if not 0, the thread wakes this one then, and it is about that wait */
};

/* What another view asks the timeline to show, and what Esc there returns to. */
struct visit {
	const struct ui_view *from; /* NULL if there is none */
	struct place place;
	struct time_window time_window;
};

struct ui_state {
	struct session *session;
	const struct session *old; /* what `sampletop diff` compares with, or NULL */

	const struct source_map *sources; /* for the annotation; may be NULL */

	struct filter filter;
	struct time_window time_window;
	struct search search;
	bool has_baseline;
	bool against_fast; /* the baseline is the calls that the filter finds too fast */
	struct window baseline_window;
	VEC(enum step) history;
	struct cursor cursor;
	const struct ui_view *shown, *helped; /* the view in front; what the help is about */
	const struct ui_view *wanted;	      /* a tab to go to after this key, or NULL */
	struct visit visit;
	int width;	   /* of the screen */
	bool is_marking;   /* the timeline has one end of a selection */
	bool has_waker;	   /* the selected wait has one to follow */
	bool shows_memory; /* in the strip */
	bool is_level;	   /* the selected event is one, such as live memory */
	bool has_calls, has_asked_for_calls;
	uint64_t last_notice; /* its segment's number and its place there */
	bool has_other_events, has_waits, has_runtime; /* in the profile */
	enum frames frames; /* as the user chose; the filter has those that show */
	const char *advice; /* what to install for the names that are missing; NULL or "" */
	bool amounts;	    /* seconds, bytes or counts, not shares */

	bool stale;	 /* the selection has changed: the header and the view need updating */
	bool view_stale; /* only the view does */
	char message[512];
	enum style message_style;

	/* Private. */
	struct filter baseline; /* borrows the terms of `filter` */
	struct filter fast;
	bool (*progress)(void *context, double done);
	void *progress_context;
};

/* Copies `filter`, which may be NULL. */
void ui_state_init(struct ui_state *ui, struct session *session, const struct session *old,
		   const struct filter *filter);
void ui_state_deinit(struct ui_state *ui);
/* Takes in the time and the events that the profile has now. */
void ui_state_follow(struct ui_state *ui);
/* Whether the profile may still grow at its end. */
bool ui_state_is_live(const struct ui_state *ui);
/* The profile's event of that type, as struct filter has it; 0 if there is none. */
uint32_t ui_state_find_event(const struct ui_state *ui, const struct event_type *type);
/* The selection, with its baseline. Valid until this state or the profile changes. */
struct query ui_state_query(struct ui_state *ui);

/* Changes whenever the filter picks other samples, whatever the time. */
uint64_t ui_state_filter_id(const struct ui_state *ui);

/* Changes whenever the query would give another answer, so that answers can be cached. */
uint64_t ui_state_query_id(const struct ui_state *ui, const struct query *query);

/* Adds a step, and says whether it is a new one. */
bool ui_state_narrow(struct ui_state *ui, const struct narrowing *narrowing);
/* The same for a row of tasks or CPUs. It ends any search, and says what has happened. */
void ui_state_narrow_to_row(struct ui_state *ui, const struct narrowing *narrowing);
void ui_state_search(struct ui_state *ui, const char *text);
void ui_state_set_baseline(struct ui_state *ui, bool has_baseline);
void ui_state_set_fast_baseline(struct ui_state *ui, bool against_fast);
/* To be called after the time window was changed. */
void ui_state_time_changed(struct ui_state *ui);
/* Undoes the newest step, and says whether there was one. */
bool ui_state_back(struct ui_state *ui);

void ui_state_point(struct ui_state *ui, const char *function, const char *module);
/* The site_function_id() of the function that the user picked, or 0. */
uint64_t ui_state_picked(const struct ui_state *ui);
/* A sentence above the footer, until the next key. */
void ui_state_say(struct ui_state *ui, enum style style, const char *format, ...) PRINTF(3, 4);

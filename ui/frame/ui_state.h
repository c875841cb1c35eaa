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
};

/* The code under the cursor. */
struct cursor {
	char *function, *module; /* a name and a path; either may be NULL */
	bool picked;		 /* the user moved there, so the next view opens on it */
};

struct ui_state {
	struct session *session;
	const struct session *old; /* what `sampletop diff` compares with, or NULL */

	const struct source_map *sources; /* for the annotation; may be NULL */

	struct filter filter;
	struct time_window time_window;
	struct search search;
	bool has_baseline;
	struct window baseline_window;
	VEC(enum step) history;
	struct cursor cursor;
	const struct ui_view *shown, *helped; /* the view in front; what the help is about */
	bool has_other_events, has_waits, has_runtime; /* in the profile */
	enum frames frames; /* as the user chose; the filter has those that show */
	const char *advice; /* what to install for the names that are missing; NULL or "" */
	bool amounts;	    /* seconds or counts, not shares */

	bool stale;	 /* the selection has changed: the header and the view need updating */
	bool view_stale; /* only the view does */
	char message[512];
	enum style message_style;

	/* Private. */
	struct filter baseline; /* borrows the terms of `filter` */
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
/* The selection, with its baseline. Valid until this state or the profile changes. */
struct query ui_state_query(struct ui_state *ui);

/* Changes whenever the filter picks other samples, whatever the time. */
uint64_t ui_state_filter_id(const struct ui_state *ui);

/* Changes whenever the query would give another answer, so that answers can be cached. */
uint64_t ui_state_query_id(const struct ui_state *ui, const struct query *query);

/* Adds a step, and says whether it is a new one. */
bool ui_state_narrow(struct ui_state *ui, const struct narrowing *narrowing);
void ui_state_search(struct ui_state *ui, const char *text);
void ui_state_set_baseline(struct ui_state *ui, bool has_baseline);
/* To be called after the time window was changed. */
void ui_state_time_changed(struct ui_state *ui);
/* Undoes the newest step, and says whether there was one. */
bool ui_state_back(struct ui_state *ui);

void ui_state_point(struct ui_state *ui, const char *function, const char *module);
/* The site_function_id() of the function that the user picked, or 0. */
uint64_t ui_state_picked(const struct ui_state *ui);
/* A sentence above the footer, until the next key. */
void ui_state_say(struct ui_state *ui, enum style style, const char *format, ...) PRINTF(3, 4);

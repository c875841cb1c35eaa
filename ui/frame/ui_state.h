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
struct pointed {
	char *function, *module; /* a name and a path; either may be NULL */
	bool picked;		 /* the user moved there, so the next view opens on it */
};

struct scene {
	struct session *session;
	const struct session *old; /* what `sampletop diff` compares with, or NULL */

	const struct source_map *sources; /* for the annotation; may be NULL */

	struct filter filter;
	struct timeline timeline;
	struct search search;
	bool has_baseline;
	struct window baseline_window;
	VEC(enum step) trail;
	struct pointed pointed;
	const struct ui_view *shown, *helped; /* the view in front; what the help is about */
	bool has_other_events, has_waits;     /* in the profile */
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
void scene_init(struct scene *scene, struct session *session, const struct session *old,
		const struct filter *filter);
void scene_deinit(struct scene *scene);
/* Takes in the time and the events that the profile has now. */
void scene_follow(struct scene *scene);
/* Whether the profile may still grow at its end. */
bool scene_is_live(const struct scene *scene);
/* The selection, with its baseline. Valid until the scene or the profile changes. */
struct query scene_query(struct scene *scene);

/* Changes whenever the filter picks other samples, whatever the time. */
uint64_t scene_filter_id(const struct scene *scene);

/* The same for all that decides the answer to a query of this scene, so that it can be kept. */
uint64_t scene_query_id(const struct scene *scene, const struct query *query);

/* Adds a step, and says whether it is a new one. */
bool scene_narrow(struct scene *scene, const struct narrowing *narrowing);
void scene_search(struct scene *scene, const char *text);
void scene_set_baseline(struct scene *scene, bool has_baseline);
/* To be called after the timeline was changed. */
void scene_time_changed(struct scene *scene);
/* Undoes the newest step, and says whether there was one. */
bool scene_back(struct scene *scene);

void scene_point(struct scene *scene, const char *function, const char *module);
/* The site_function_id() of the function that the user picked, or 0. */
uint64_t scene_picked(const struct scene *scene);
/* A sentence above the footer, until the next key. */
void scene_say(struct scene *scene, enum style style, const char *format, ...) PRINTF(3, 4);

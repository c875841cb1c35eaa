/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A view of the screen: a table of operations on a state of its own, which starts zeroed. Only
 * `update` looks at the profile. `draw` and `act` use what it kept, so they never take long, and
 * they may be called before any update has finished.
 */
#pragma once

#include "ui/frame/keys.h"
#include "ui/frame/ui_state.h"

struct ui_view {
	const char *title;
	const char *short_title; /* for a narrow row of tabs, if it differs */
	const char *about;	 /* how to read it, for the help */
	enum scope scope;
	size_t state_size;

	void (*draw)(void *state, struct ui_state *ui, struct area area);
	/* Whether it took the input. To be updated afterwards, it sets ui->view_stale. */
	bool (*act)(void *state, struct ui_state *ui, const struct input *input);

	/* The rest is optional. */

	/* It is about to be shown; ui->cursor is what the last view was on. */
	void (*enter)(void *state, struct ui_state *ui);
	/* False if the query was cancelled. It then keeps what it had. */
	bool (*update)(void *state, struct ui_state *ui);
	/* Uses idle time to make a later update faster. False if the query was cancelled. */
	bool (*prepare)(void *state, const struct query *query);
	/* Adds its grouping and direction to a query, and names the `report --view` to match. */
	const char *(*shape)(const void *state, struct query *query);
	/* The event that it shows, whichever is selected. */
	const struct event_type *(*own_event)(const void *state);
	void (*deinit)(void *state);
};

/* The operations of a tab, which has them all, under these names. */
#define TAB_VIEW(title_, scope_, state)                                                  \
	.title = (title_), .scope = (scope_), .state_size = sizeof(state), .draw = draw, \
	.act = act, .enter = enter, .update = update, .shape = shape, .deinit = deinit

/* The tabs. */
extern const struct ui_view functions_view, tree_view, flame_view;
extern const struct ui_view processes_view, cpus_view, vms_view, counters_view, health_view;
extern const struct ui_view timeline_view, latency_view;

enum {
	VIEW_TABS = 10
};

/* The tenth tab has the key 0. */
static inline int view_tab_key(size_t tab)
{
	return '0' + (int)((tab + 1) % 10);
}

extern const struct ui_view *const view_tabs[VIEW_TABS];

/* These open over a tab, with a new state each time. An Esc that they do not take closes them. */
extern const struct ui_view annotation_view, help_view, log_view;

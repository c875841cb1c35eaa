// SPDX-License-Identifier: GPL-2.0-or-later
/* The strip of activity over time, with the window marked on it. Starts as `{ 0 }`. */
#pragma once

#include "query/views/memory_series.h"
#include "ui/frame/keys.h"
#include "ui/frame/ui_state.h"

enum {
	STRIP_PARTS = 320
};

struct strip {
	struct window span;
	uint64_t weights[STRIP_PARTS]; /* so that a resize needs no query; more would be slow */
	size_t count;
	bool is_level; /* the weights are bytes held at the time, not amounts in it */
	struct memory_series memory;
	uint64_t built_for; /* the filter and the profile's revision */

	struct area area; /* where it was last drawn */
	bool dragging;
	int drag_from;
};

/* A level's bars start from its lowest value, so that a rise shows however much was there. */
struct level_scale {
	uint64_t floor, most;
};

struct level_scale level_scale_of(const uint64_t *levels, size_t count);
/* From 0 to 1; 0 only for a level of 0. */
double level_height(struct level_scale scale, uint64_t level);

/* Resident memory in `count` equal parts of `span`, whatever the query's own window is. */
struct memory_series resident_build(const struct query *query, struct window span, uint64_t *levels,
				    size_t count);

/* False if cancelled. */
bool strip_update(struct strip *strip, struct ui_state *ui);
/* Fills the pen. */
void strip_draw(struct strip *strip, const struct ui_state *ui, struct pen pen);
/* Takes the mouse. */
bool strip_act(struct strip *strip, struct ui_state *ui, const struct input *input);

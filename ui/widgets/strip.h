// SPDX-License-Identifier: GPL-2.0-or-later
/* The strip of activity over time, with the window marked on it. Starts as `{ 0 }`. */
#pragma once

#include "ui/frame/keys.h"
#include "ui/frame/ui_state.h"

enum {
	STRIP_PARTS = 1024
};

struct strip {
	struct window span;
	uint64_t weights[STRIP_PARTS]; /* finer than any screen, so that a resize needs no query */
	size_t count;
	uint64_t built_for; /* the filter and the profile's revision */

	struct area area; /* where it was last drawn */
	bool dragging;
	int drag_from;
};

/* False if cancelled. */
bool strip_update(struct strip *strip, struct ui_state *ui);
/* Fills the pen. */
void strip_draw(struct strip *strip, const struct ui_state *ui, struct pen pen);
/* Takes the mouse. */
bool strip_act(struct strip *strip, struct ui_state *ui, const struct input *input);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a lane of the timeline looks like, and the legends that explain it. */
#pragma once

#include "query/timeline/lanes.h"
#include "ui/term/draw.h"

/* The functions that have a colour of their own, or without colours a letter. Starts as `{ 0 }`. */
struct palette {
	uint32_t labels[THEME_SERIES]; /* 0 in a place that is free */
	uint8_t order[THEME_SERIES];   /* of the places, the most widely shown first */
	bool has_others, has_wakeups, has_gaps;
	unsigned states; /* a bit for each that shows */
};

/* For all the cells that show. A function that has a colour keeps it, while it deserves one. */
void palette_choose(struct palette *palette, const struct theme *theme,
		    const struct lane_cell *cells, size_t count);
void palette_draw_functions(const struct palette *palette, const struct timeline *timeline,
			    struct pen pen);
void palette_draw_states(const struct palette *palette, struct pen *pen);

/* The pen has a column for each cell. */
void lane_draw(const struct lane *lane, const struct lane_cell *cells,
	       const struct timeline *timeline, const struct palette *palette, struct pen pen);
/* Whether something new begins in this column, so that it is drawn apart from the one before. */
bool lane_changes(const struct lane *lane, const struct lane_cell *cells, size_t column,
		  const struct timeline *timeline);
enum style lane_state_style(unsigned state);

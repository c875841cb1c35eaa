/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of the Timeline view, which its three files share. */
#pragma once

#include "query/timeline/moment.h"
#include "query/views/memory_series.h"
#include "ui/frame/view.h"
#include "ui/widgets/lane.h"
#include "ui/widgets/list.h"

/* Where the cursor was before a jump. Esc returns there, once later filters are undone. */
struct way_back {
	struct visit visit;
	size_t terms;
};

struct timeline_tab {
	struct overviews overviews;
	struct timeline *timeline;
	struct memory_series memory;
	uint64_t *resident; /* by column */
	struct lanes lanes;
	enum lanes_by by;
	bool is_arranged; /* the user chose `by` */
	uint64_t built_for, arranged_for, found_for;

	struct place cursor;
	bool is_on_sum;		 /* of the lanes that hold the cursor's thread */
	bool has_time, has_lane; /* the user put the cursor there */
	uint64_t mark;		 /* the other end of a selection */
	struct lane_cell *cells; /* of the selected lane */
	struct moment moment;
	bool has_large_pane;
	VEC(struct way_back) trail;

	struct list list;
	struct palette palette;
	struct area plot; /* where the columns were last drawn, from the axis down */
	struct press drag_from;
	bool dragging;
};

/* The columns that the lanes' titles take on a screen of that width. */
static inline int timeline_title_width(int width)
{
	return MIN(width / 8 + 9, width / 3);
}

/* NULL if there is none. */
static inline const struct lane *timeline_lane(const struct timeline_tab *tab)
{
	return tab->list.selected < tab->lanes.all.count ? &tab->lanes.all.at[tab->list.selected]
							 : NULL;
}

/* In timeline_draw.c and timeline_keys.c. */
void timeline_draw(void *state, struct ui_state *ui, struct area area);
bool timeline_act(void *state, struct ui_state *ui, const struct input *input);

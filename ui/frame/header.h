// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines above every view: the run, its data quality, the strip, the tabs and the breadcrumb. */
#pragma once

#include "query/views/summary.h"
#include "ui/widgets/strip.h"
#include "ui/frame/view.h"

/* Starts as `{ 0 }`. */
struct header {
	struct summary summary;
	bool has_summary;
	uint64_t built_for;
	struct strip strip;
	struct area tabs[VIEW_TABS]; /* where each was last drawn */
};

/* False if cancelled. */
bool header_update(struct header *header, struct ui_state *ui);
/* Takes its lines off the top of the area. `covered` says that another view is over the tab. */
void header_draw(struct header *header, const struct ui_state *ui, struct area *area, size_t tab,
		 bool covered);
/* Takes the mouse on the strip. It turns a click on a tab into that tab's key. */
bool header_act(struct header *header, struct ui_state *ui, struct input *input);

// SPDX-License-Identifier: GPL-2.0-or-later
/* A sheet on the screen: sorted, filtered, folded, with a selected row. Starts as `{ 0 }`. */
#pragma once

#include "ui/widgets/columns.h"
#include "ui/widgets/list.h"
#include "ui/frame/ui_state.h"

struct grid_line {
	const struct sheet_row *row;
	bool open, matches;
};

struct grid {
	struct sheet *sheet;
	VEC(struct grid_line) lines; /* the rows that show */
	struct list list;
	struct map opened; /* row id to enum row_state */
	bool is_outline;

	/* The selection is the first row until the user moves it, and then follows this one. */
	bool pinned;
	uint64_t selected_id;

	char sort_key[64]; /* "" for the order in which the rows come */
	bool descending;
	uint64_t searched_for;

	bool bare, unfocused; /* no titles; no highlight */
	bool scales_bars;     /* the greatest share fills its bar, not 100% */
	bool thin_bars;	      /* so that the bars of many equal rows do not merge */
	bool bars_are_loads;  /* of CPUs, not shares of a profile */
	double full_bar;
	struct columns columns;
	struct area titles;
	bool is_cramped;
	uint32_t least_depth; /* shallower rows are not indented, so that deep ones have room */
};

enum grid_outcome {
	GRID_IGNORED,
	GRID_MOVED,
	GRID_FOLDED,	/* `opened` has changed */
	GRID_ACTIVATED, /* Enter, on a row */
};

void grid_deinit(struct grid *grid);
/* Takes the sheet, and destroys the one before. `search` may be NULL. */
void grid_set(struct grid *grid, struct sheet *sheet, const struct search *search);
/* Applies the search, if it has changed. */
void grid_search(struct grid *grid, const struct search *search);
/* Pins the selection to this row, now or when it shows. Says whether it shows now. */
bool grid_select(struct grid *grid, uint64_t id);
/* NULL if there are no rows. */
const struct sheet_row *grid_row(const struct grid *grid);
enum grid_outcome grid_act(struct grid *grid, struct ui_state *ui, const struct input *input);
/* Tells the UI state which code the selected row is about. */
void grid_point(const struct grid *grid, struct ui_state *ui);

/* In grid_draw.c. */

void grid_draw(struct grid *grid, const struct ui_state *ui, struct area area);
/* Draws the sheet's notes in rows that it takes off the bottom of the area. */
void grid_draw_notes(const struct grid *grid, struct area *area);
/* Whether the area is too narrow for all of its columns. */
bool grid_is_cut(struct grid *grid, const struct ui_state *ui, struct area area);
/* Spells out what the last grid_draw() cut or left out of the selected row, which must exist. */
void grid_draw_details(const struct grid *grid, const struct ui_state *ui, struct area area);

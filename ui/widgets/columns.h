// SPDX-License-Identifier: GPL-2.0-or-later
/* Which of a sheet's columns fit on the screen, and where. Starts as `{ 0 }`. */
#pragma once

#include "query/sheet.h"
#include "ui/term/draw.h"

enum {
	COLUMNS_MAX = 48,
	COLUMNS_GAP = 2,
};

struct slot {
	size_t column;
	int x, width; /* of the text; 0 wide if only its bar shows */
	int bar;      /* follows the text after one space, unless 0 */
};

struct columns {
	struct slot slots[COLUMNS_MAX];
	size_t count;
	bool is_cut; /* a column was left out, or is narrower than its text */
	/* By column. These only grow, so that columns stand still as figures change. */
	int wanted[COLUMNS_MAX];
	uint64_t measured_for;
};

/* Before measuring: forgets the widths if the sheet has other columns than the last. */
void columns_begin(struct columns *columns, const struct sheet *sheet, const struct theme *theme);
/* Makes room for a row whose name is indented by `indent`. */
void columns_measure(struct columns *columns, const struct sheet *sheet,
		     const struct sheet_row *row, int indent, const struct theme *theme);
/* Fills `slots` for the area's width. */
void columns_place(struct columns *columns, const struct sheet *sheet, struct area area,
		   bool amounts);
/* The slot of a column, or NULL if it does not show. */
const struct slot *columns_slot(const struct columns *columns, size_t column);
/* Whether the column's figures are of the kind that is asked for: shares or amounts. */
bool columns_suits(const struct sheet_column *column, bool amounts);

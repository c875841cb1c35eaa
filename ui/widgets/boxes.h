// SPDX-License-Identifier: GPL-2.0-or-later
/* The boxes of a flame graph: where each frame goes, and what it looks like. */
#pragma once

#include "ui/views/stacks.h"

struct box {
	uint32_t node, depth;
	int x, width;
};

/* In outline order. Starts as `{ 0 }`. */
struct boxes {
	VEC(struct box) all;
	uint32_t depths; /* the rows that they take */
	enum side side;	 /* whose weights give the widths */
};

/* `zoom` and its callers get the whole width. Frames under half a column have no box.
 * Sorts what it places by name. */
void boxes_place(struct boxes *boxes, struct tree *tree, uint32_t zoom, int width);
/* The box of a node, or else of its nearest caller that has one. */
const struct box *boxes_nearest(const struct boxes *boxes, const struct tree *tree, uint32_t node);
/* These return NULL where there is none. */
const struct box *boxes_at(const struct boxes *boxes, uint32_t depth, int x);
/* On the same row; `direction` is 1 or -1. */
const struct box *boxes_beside(const struct boxes *boxes, const struct box *box, int direction);
const struct box *boxes_widest_child(const struct boxes *boxes, const struct box *box);

/* Fills the pen. A frame above the zoomed one is `muted`. */
void boxes_draw(const struct stacks *stacks, uint32_t node, struct pen pen, bool muted);
/* What the colours mean. */
void boxes_draw_legend(const struct stacks *stacks, struct pen *pen);
/* "kernel", "inlined", and so on; "" for what is not code. */
const char *boxes_kind(const struct tree *tree, uint32_t node);

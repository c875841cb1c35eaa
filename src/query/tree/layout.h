// SPDX-License-Identifier: GPL-2.0-or-later
/* Fills the rows of a sheet that is read off a tree. */
#pragma once
#include "query/tree/change.h"
#include "query/tree/ratios.h"

struct layout {
	struct sheet *sheet;
	const struct tree *tree;
	bool is_outline;		  /* its rows are nodes, not labels */
	struct amount wholes[EVENTS_MAX]; /* by event */
	uint64_t member_wholes[TREE_MEMBERS_MAX];
	struct group_ratios ratios;
	VEC(struct figure_use) figures;
};

/* Creates the sheet, with its columns. */
void layout_init(struct layout *layout, const struct tree *tree, bool is_outline);
/* Hands over the sheet. */
struct sheet *layout_finish(struct layout *layout);

struct sheet_row *layout_add_label(struct layout *layout, const struct tree_label *label);
struct sheet_row *layout_add_node(struct layout *layout, const struct tree_node *node);
/* A row for people, about `time` that no sample saw. */
void layout_add_unsampled(struct layout *layout, const char *name, uint64_t time, uint64_t whole);
/* Gives a row of any sheet the label's function, module, colour and narrowing. */
void layout_mark(struct sheet *sheet, struct sheet_row *row, const struct tree *tree,
		 const struct tree_label *label);

// SPDX-License-Identifier: GPL-2.0-or-later
/* What the Tree and Flame views share: a call tree, its direction, and a search in it. */
#pragma once

#include "query/tree/tree.h"
#include "ui/frame/keys.h"
#include "ui/frame/ui_state.h"

/* Starts as `{ 0 }`. */
struct stacks {
	struct tree *tree;
	uint64_t built_for;
	bool *matches; /* by label; NULL while there is no search */
	bool bottom_up, fold_recursion;
	uint64_t sought; /* the function that the last view was on, until it has been looked for */
};

void stacks_deinit(struct stacks *stacks);
/* As `shape` in struct ui_view. */
const char *stacks_shape(const struct stacks *stacks, struct query *query);
/* `flags` are those of tree_build(). False if cancelled. */
bool stacks_update(struct stacks *stacks, struct ui_state *ui, unsigned flags);
/* Takes the keys that invert and fold. */
bool stacks_act(struct stacks *stacks, struct ui_state *ui, const struct input *input);
/* The heaviest node of the sought function, once; `current` if that is one. Else 0. */
uint32_t stacks_seek(struct stacks *stacks, uint32_t current);
/*
 * Most programs start with a trunk of frames that hold nearly everything. Where that would fill
 * over a third of `rows`, this is its last node, at which a view should open. Otherwise 0.
 */
uint32_t stacks_trunk_end(const struct stacks *stacks, int rows);
/* "top-down", "bottom-up, recursion folded" */
const char *stacks_direction(const struct stacks *stacks);

static inline bool stacks_match(const struct stacks *stacks, uint32_t node)
{
	return stacks->matches && stacks->matches[stacks->tree->nodes.at[node].label];
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The callers, callees and heaviest stack of each row of a ranking. */
#pragma once

#include "query/tree/tree.h"

struct call_tree;

/* Takes over a tree that was built with TREE_RANKING, and keeps only what these sheets need. */
struct call_tree *call_tree_create(struct tree *tree);
void call_tree_destroy(struct call_tree *calls); /* takes NULL */

enum neighbours {
	NEIGHBOURS_CALLERS,
	NEIGHBOURS_CALLEES
};

/* For the row of ranking_sheet() with this id: the share of its total, and the name. */
struct sheet *neighbours_sheet(const struct call_tree *calls, uint64_t id, enum neighbours which);
/* The stack through which most of that row's total comes, from the row outwards. */
struct sheet *heaviest_sheet(const struct call_tree *calls, uint64_t id);

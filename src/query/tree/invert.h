// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a top-down tree into a bottom-up one. Its labels stay as they are. */
#pragma once
#include "query/tree/tree.h"

/*
 * Starts at the outermost call of each label whose `starts[label]` is set; at the leaves for NULL.
 * If the query is cancelled it returns false, and the tree can only be destroyed.
 */
bool invert_tree(struct tree *tree, const struct query *query, const bool *starts);

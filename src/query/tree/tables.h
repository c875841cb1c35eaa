/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sheets that are read off a tree. They do not depend on it afterwards. */
#pragma once

#include "query/tree/tree.h"

/*
 * One row a label, hottest self first; with a baseline, the greatest real change first. The tree is
 * top-down, and built with TREE_RANKING.
 */
struct sheet *ranking_sheet(const struct tree *tree);
/* The same without the labels whose total is under `least_percent`. */
struct sheet *ranking_sheet_above(const struct tree *tree, double least_percent);

/*
 * The tree as an outline, which sorts it by weight. With `opened` (row id to enum row_state), only
 * the rows that show: the hottest path is open unless closed there, and ROW_OPEN is set on those
 * that are open now. With NULL, every node of at least `least_percent`.
 */
struct sheet *tree_sheet(struct tree *tree, const struct map *opened, double least_percent);

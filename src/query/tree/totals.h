/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds up a tree's totals, at the end or in parts that fit in memory. */
#pragma once

#include "query/tree/grow.h"

/* Sets each node's total from the self amounts, and adds them to the labels' totals. */
void totals_sum(struct tree *tree);
/*
 * For a table, which needs only labels: adds the nodes so far to those, and frees all but the root
 * and the groups, which get new numbers.
 */
void totals_collapse(struct grower *grower);

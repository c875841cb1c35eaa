// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds a query's samples to one side of a tree, as the self amounts of its nodes and labels. */
#pragma once
#include "query/tree/grow.h"

/* `flags` are enum tree_flag. False if cancelled. */
bool tally_samples(struct grower *grower, const struct query *query, enum side side,
		   unsigned flags);

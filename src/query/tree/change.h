// SPDX-License-Identifier: GPL-2.0-or-later
/* Compares an amount with its baseline, and judges whether the difference is more than noise. */
#pragma once
#include "query/tree/tree.h"

struct change {
	double before, after; /* weights; `before` is scaled by the tree's baseline_scale */
	double points;	      /* the difference in share, where 100 is all */
	bool is_real;
};

/* Sets what a change in this tree must exceed, once its labels are summed. */
void change_set_limits(struct tree *tree, const struct query *query);
/* `amounts` is a label's or node's `self` or `total`. */
struct change change_of(const struct tree *tree, const struct amount *amounts);
struct change change_of_self(const struct tree *tree, const struct tree_label *label);
/* Of its total, which shows a function that has its callees do more. */
struct change change_of_calls(const struct tree *tree, const struct tree_label *label);
/* In percent of its baseline; or of the whole baseline, if it is new. */
double change_percent(const struct tree *tree, const struct change *change);

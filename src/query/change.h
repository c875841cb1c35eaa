// SPDX-License-Identifier: GPL-2.0-or-later
/* Compares an amount with its baseline, and judges whether the difference is more than noise. */
#pragma once
#include "query/tree.h"

/* Two runs of one program differ by up to this much everywhere, with the machine's load. */
#define CHANGE_DRIFT_PERCENT 15.0

struct change {
	double before, after; /* weights; `before` is scaled by the tree's baseline_scale */
	double points;	      /* the difference in share, where 100 is all */
	bool is_real;
};

/* The standard deviations by which one of this tree's many rows must move. */
double change_threshold(const struct tree *tree);
/* `amounts` is a label's or node's `self` or `total`. */
struct change change_of(const struct tree *tree, const struct amount *amounts, double threshold);
/* In percent of its baseline; or of the whole baseline, if it is new. */
double change_percent(const struct tree *tree, const struct change *change);

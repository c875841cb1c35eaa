// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/change.h"

#include <math.h>

double change_threshold(const struct tree *tree)
{
	size_t rows = 1;

	/* With fewer samples a row cannot pass the threshold, so it adds no chance of a false
	 * alarm. */
	vec_for_each(label, &tree->labels)
		rows += label->self[SIDE_NOW].samples + label->self[SIDE_BASELINE].samples >= 10;
	return MAX(3, sqrt(2 * log(20.0 * (double)rows)));
}

/* Samples arrive as a Poisson process does. Where there are none, one might have. */
static double change_variance(struct amount amount, struct amount whole)
{
	struct amount typical = amount.samples ? amount : whole;
	double each = typical.samples ? (double)typical.weight / (double)typical.samples : 0;

	return each * each * (double)MAX(amount.samples, 1);
}

static double change_share(struct amount amount, struct amount whole)
{
	return whole.weight ? (double)amount.weight / (double)whole.weight : 0;
}

static double change_share_variance(double share, struct amount whole)
{
	return share * (1 - share) / (double)MAX(whole.samples, 1);
}

/* A busier machine makes every row slower alike, and so moves no share. */
static bool change_stands_out(const struct tree *tree, const struct amount *amounts,
			      const struct change *change, double least)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double share_before = change_share(amounts[SIDE_BASELINE], whole[SIDE_BASELINE]);
	double share_after = change_share(amounts[SIDE_NOW], whole[SIDE_NOW]);
	double share_noise = sqrt(change_share_variance(share_before, whole[SIDE_BASELINE]) +
				  change_share_variance(share_after, whole[SIDE_NOW]));
	double sign = change->after > change->before ? 1 : -1;

	if (sign * (share_after - share_before) <= 2 * share_noise)
		return false;

	/* What it would be, had it moved as the rest did. */
	double rest_after = (double)whole[SIDE_NOW].weight - change->after;
	double expected =
		share_before < 1 ? rest_after * share_before / (1 - share_before) : change->before;

	return sign * (change->after - expected) > least;
}

static bool change_passes_drift(double before, double after, double sign)
{
	return 100 * sign * (after - before) > CHANGE_DRIFT_PERCENT * before;
}

/* Where all rows moved, or one row is most of the profile, only the size of a change can tell. */
static bool change_is_sweeping(const struct tree *tree, const struct change *change)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double all_before = tree->baseline_scale * (double)whole[SIDE_BASELINE].weight;
	double sign = change->after > change->before ? 1 : -1;

	return change_passes_drift(change->before, change->after, sign) &&
	       (change->before > all_before / 2 ||
		change_passes_drift(all_before, (double)whole[SIDE_NOW].weight, sign));
}

struct change change_of(const struct tree *tree, const struct amount *amounts, double threshold)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double scale = tree->baseline_scale;
	struct change change = {
		.before = scale * (double)amounts[SIDE_BASELINE].weight,
		.after = (double)amounts[SIDE_NOW].weight,
		.points = 100 * (change_share(amounts[SIDE_NOW], whole[SIDE_NOW]) -
				 change_share(amounts[SIDE_BASELINE], whole[SIDE_BASELINE])),
	};
	double least =
		threshold *
		sqrt(change_variance(amounts[SIDE_NOW], whole[SIDE_NOW]) +
		     scale * scale * change_variance(amounts[SIDE_BASELINE], whole[SIDE_BASELINE]));

	change.is_real = fabs(change.after - change.before) > least &&
			 (change_stands_out(tree, amounts, &change, least) ||
			  change_is_sweeping(tree, &change));
	return change;
}

double change_percent(const struct tree *tree, const struct change *change)
{
	double base = change->before > 0
			      ? change->before
			      : tree->baseline_scale *
					(double)tree->nodes.at[0].total[SIDE_BASELINE].weight;

	return base > 0 ? 100 * (change->after - change->before) / base : 0;
}

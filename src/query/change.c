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

struct change change_of(const struct tree *tree, const struct amount *amounts, double threshold)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double scale = tree->baseline_scale;
	double share_before = change_share(amounts[SIDE_BASELINE], whole[SIDE_BASELINE]);
	double share_after = change_share(amounts[SIDE_NOW], whole[SIDE_NOW]);
	struct change change = { .before = scale * (double)amounts[SIDE_BASELINE].weight,
				 .after = (double)amounts[SIDE_NOW].weight,
				 .points = 100 * (share_after - share_before) };
	double moved = change.after - change.before;
	double noise =
		sqrt(change_variance(amounts[SIDE_NOW], whole[SIDE_NOW]) +
		     scale * scale * change_variance(amounts[SIDE_BASELINE], whole[SIDE_BASELINE]));
	double share_noise = sqrt(change_share_variance(share_before, whole[SIDE_BASELINE]) +
				  change_share_variance(share_after, whole[SIDE_NOW]));
	/* A slower machine moves every amount and no share. */
	bool share_agrees = (moved > 0 ? 1 : -1) * (share_after - share_before) > 2 * share_noise;

	change.is_real = fabs(moved) > threshold * noise &&
			 (share_agrees || 100 * fabs(moved) > CHANGE_DRIFT_PERCENT * change.before);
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

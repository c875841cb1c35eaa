// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/change.h"

#include <math.h>

/* Two runs of one program differ by up to this much everywhere, with the machine's load. */
#define USUAL_DRIFT_PERCENT 15.0
/* Interrupts and page faults come in bursts, so small counts vary as if they had this many more. */
#define BURST_SAMPLES 25
/* The part of the drift that a busier machine may add as interrupts and switches of task. */
#define KERNEL_PART 0.2
/* With a smaller share, the other rows are no measure of the machine's speed. */
#define LEAST_REST 0.2

void change_set_limits(struct tree *tree, const struct query *query)
{
	size_t rows = 1;
	double user_weight = 0;

	vec_for_each(label, &tree->labels) {
		/* With fewer samples a row cannot pass, so it adds no chance of a false alarm. */
		rows += label->self[SIDE_NOW].samples + label->self[SIDE_BASELINE].samples >= 10;
		if (label->site.kind != SITE_KERNEL)
			user_weight += (double)label->self[SIDE_NOW].weight;
	}
	tree->least_deviations = MAX(3, sqrt(2 * log(20.0 * (double)rows)));
	tree->drift_percent = query->has_drift ? query->drift_percent : USUAL_DRIFT_PERCENT;
	tree->kernel_drift = user_weight * KERNEL_PART * tree->drift_percent / 100;
}

static double change_share(struct amount amount, struct amount whole)
{
	return whole.weight ? (double)amount.weight / (double)whole.weight : 0;
}

/*
 * The period fixes the total number of samples, and chance decides only which row gets each, so a
 * row's count is binomial. With a filter the total varies too, which the floor of 0.25 allows for.
 * Waits have no period, so their count is taken as Poisson, as is that of samples of bytes.
 */
static double change_variance(const struct tree *tree, const struct amount *amounts, enum side side)
{
	struct amount amount = amounts[side], whole = tree->nodes.at[0].total[side];
	struct amount typical = amount.samples ? amount : whole;
	double each = typical.samples ? (double)typical.weight / (double)typical.samples : 0;
	double samples =
		tree->type->is_interval
			? (double)MAX(amount.samples, 1)
			: (double)amount.samples * MAX(1 - change_share(amount, whole), 0.25) +
				  BURST_SAMPLES;

	if (tree->type->unit == UNIT_BYTES)
		return (double)tree->byte_period * (double)MAX(amount.weight, tree->byte_period);
	return each * each * samples;
}

/*
 * Of the difference. A few calls have too few waits and samples to measure their own variance, so
 * it is what they would have if they were like the baseline's calls. One sample is never enough.
 */
static double change_variance_of_both(const struct tree *tree, const struct amount *amounts,
				      const struct change *change)
{
	double scale = tree->baseline_scale;
	double variance = change_variance(tree, amounts, SIDE_NOW);

	if (tree->calls[SIDE_BASELINE] && tree->type->is_interval && amounts[SIDE_NOW].samples) {
		double each = change->after / (double)amounts[SIDE_NOW].samples;

		variance = each * MAX(change->before, each / 4);
	}
	return variance + scale * scale * change_variance(tree, amounts, SIDE_BASELINE);
}

/* A busier machine makes every row slower alike, and so moves no share. */
static bool change_moves_share(const struct tree *tree, const struct amount *amounts,
			       const struct change *change)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double variance = 0, sign = change->after > change->before ? 1 : -1;

	for (enum side side = 0; side < SIDES; side++) {
		double share = change_share(amounts[side], whole[side]);

		variance += share * (1 - share) / (double)MAX(whole[side].samples, 1);
	}
	return sign * change->points / 100 > 2 * sqrt(variance);
}

static bool change_differs_from_rest(const struct tree *tree, const struct amount *amounts,
				     const struct change *change, double least)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double share_before = change_share(amounts[SIDE_BASELINE], whole[SIDE_BASELINE]);
	double sign = change->after > change->before ? 1 : -1;

	if (1 - share_before < LEAST_REST || !change_moves_share(tree, amounts, change))
		return false;

	/* What it would be, had it moved as the rest did. */
	double rest_after = (double)whole[SIDE_NOW].weight - change->after;
	double expected = rest_after * share_before / (1 - share_before);

	return sign * (change->after - expected) > least;
}

static bool change_passes_drift(const struct tree *tree, double before, double after, double sign)
{
	return 100 * sign * (after - before) > tree->drift_percent * before;
}

/* Where all rows moved, or one row is most of the profile, only the size of a change can tell. */
static bool change_exceeds_drift(const struct tree *tree, const struct change *change)
{
	const struct amount *whole = tree->nodes.at[0].total;
	double all_before = tree->baseline_scale * (double)whole[SIDE_BASELINE].weight;
	double sign = change->after > change->before ? 1 : -1;

	return change_passes_drift(tree, change->before, change->after, sign) &&
	       (change->before > all_before / 2 ||
		change_passes_drift(tree, all_before, (double)whole[SIDE_NOW].weight, sign));
}

/* A busier machine allocates no more. */
static bool change_may_drift(const struct tree *tree)
{
	return tree->type->unit != UNIT_BYTES;
}

struct change change_of(const struct tree *tree, const struct amount *amounts)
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
		tree->least_deviations * sqrt(change_variance_of_both(tree, amounts, &change));

	change.is_real = fabs(change.after - change.before) > least &&
			 (!change_may_drift(tree) ||
			  change_differs_from_rest(tree, amounts, &change, least) ||
			  change_exceeds_drift(tree, &change));
	return change;
}

struct change change_of_self(const struct tree *tree, const struct tree_label *label)
{
	struct change change = change_of(tree, label->self);

	change.is_real &= label->site.kind != SITE_KERNEL || !change_may_drift(tree) ||
			  fabs(change.after - change.before) > tree->kernel_drift;
	return change;
}

/*
 * A caller that only one side has was renamed or inlined. The kernel's totals hold interrupts, and
 * a slower system call shows in its caller's.
 */
struct change change_of_calls(const struct tree *tree, const struct tree_label *label)
{
	struct change change = change_of(tree, label->total);

	change.is_real &=
		change.before > 0 && change.after > 0 && label->site.kind != SITE_KERNEL &&
		(!change_may_drift(tree) || change_moves_share(tree, label->total, &change));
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

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/tables.h"

#include <math.h>

#include "query/tree/layout.h"

/* A label, and what it is ranked by: the greatest first, in the order of the fields. */
struct rank {
	const struct tree_label *label;
	int tier;
	double first, second;
};

static int rank_compare(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	int order = COMPARE(b->tier, a->tier);

	if (!order)
		order = COMPARE(b->first, a->first);
	if (!order)
		order = COMPARE(b->second, a->second);
	if (!order)
		order = strcmp(a->label->name, b->label->name);
	return order ? order : COMPARE(a->label->id, b->label->id);
}

static struct rank rank_of_change(const struct tree *tree, const struct tree_label *label)
{
	struct change own = change_of_self(tree, label), calls = change_of_calls(tree, label);
	double moved = fabs(calls.after - calls.before);

	if (own.is_real || !calls.is_real)
		return (struct rank){ label, 2 * own.is_real, fabs(own.after - own.before), moved };
	/* A function's callers all move by as much as it does, but that is less of their size. */
	return (struct rank){ label, 1, moved * moved / MAX(calls.after, calls.before),
			      !label->site.inlined };
}

static struct rank rank_of(const struct tree *tree, const struct tree_label *label)
{
	struct amount self = label->self[SIDE_NOW];

	if (tree->has_baseline)
		return rank_of_change(tree, label);

	/* Each event's rows stay together, and the waits of idle threads follow all the others. */
	uint64_t active = amount_active(self);
	int tier = active ? 2 : self.weight != 0;

	return (struct rank){ label, tier - 3 * (int)tree->groups.at[label->group].event,
			      (double)(active ? active : self.weight),
			      (double)label->total[SIDE_NOW].weight };
}

/* By either share: with idle threads, or without them. */
static bool amount_reaches(struct amount amount, struct amount whole, double percent)
{
	return 100 * (double)amount.weight >= percent * (double)whole.weight ||
	       (whole.idle &&
		100 * (double)amount_active(amount) >= percent * (double)amount_active(whole));
}

static bool ranking_lists(const struct layout *layout, const struct tree_label *label,
			  double least_percent)
{
	const struct tree *tree = layout->tree;
	struct amount whole = layout->wholes[tree->groups.at[label->group].event];

	if (keys_have_frames(&tree->by) ? label->role < LABEL_CODE : label->role != LABEL_GROUP)
		return false;
	/* Its trend has added what was live only earlier. */
	if (tree->type->is_level && !label->total[SIDE_NOW].weight &&
	    !label->total[SIDE_BASELINE].weight)
		return false;
	return amount_reaches(label->total[SIDE_NOW], whole, least_percent) ||
	       amount_reaches(label->total[SIDE_BASELINE], whole, least_percent);
}

static void tables_note_comparison(struct sheet *sheet, const struct tree *tree)
{
	if (!tree->has_baseline || tree->empty)
		return;

	struct change all = change_of(tree, tree->nodes.at[0].total);

	if (all.before > 0 && all.is_real)
		sheet_note(sheet, "The whole changed by %+.1f%%.", change_percent(tree, &all));
	else if (all.before > 0 && tree->type->unit == UNIT_BYTES)
		sheet_note(sheet, "The whole changed by %+.1f%%, within noise.",
			   change_percent(tree, &all));
	else if (all.before > 0)
		sheet_note(sheet, "The whole changed by %+.1f%%, within noise or a drift of %g%%.",
			   change_percent(tree, &all), tree->drift_percent);
	if (tree->calls[SIDE_BASELINE])
		sheet_note(sheet,
			   "The baseline's amounts are scaled from its %s calls to these %s.",
			   text_count(tree->calls[SIDE_BASELINE]).text,
			   text_count(tree->calls[SIDE_NOW]).text);
	else if (tree->baseline_scale != 1)
		sheet_note(
			sheet,
			"The baseline's amounts are scaled by %.3g, to the length of this window.",
			tree->baseline_scale);
}

static void tables_note_idle(struct sheet *sheet, const struct tree *tree)
{
	if (!tree->idle_threads || (tree->has_baseline && !tree->extras.fold_idle))
		return;
	sheet_note(sheet, "%zu idle thread%s %s%s.", tree->idle_threads,
		   tree->idle_threads == 1 ? " is" : "s are",
		   tree->has_baseline ? "folded into one row" : "left out of the shares",
		   tree->extras.fold_idle ? "; choose one in Processes to see its stacks"
					  : "; rows with no other time come last");
}

static void tables_add_notes(struct sheet *sheet, const struct tree *tree)
{
	vec_for_each(note, &tree->notes)
		sheet_note(sheet, "%s", *note);
	tables_note_idle(sheet, tree);
	tables_note_comparison(sheet, tree);
}

static bool tree_has_code(const struct tree *tree)
{
	vec_for_each(label, &tree->labels)
		if (label->site.kind != SITE_NONE)
			return true;
	return false;
}

static void ranking_add_notes(struct sheet *sheet, const struct tree *tree)
{
	if (tree->type->ranking == RANK_BY_WAITER && !tree->empty && !keys_have_groups(&tree->by) &&
	    !tree_has_code(tree))
		sheet_note(sheet,
			   "These waits have no stacks; `--by thread` shows which threads waited.");
	if (tree->unsampled_kernel)
		sheet_note(
			sheet,
			"[kernel, not sampled] is a share of all CPU time; the other rows share the time in user mode.");
	tables_add_notes(sheet, tree);
}

struct sheet *ranking_sheet_above(const struct tree *tree, double least_percent)
{
	uint64_t kernel = tree->unsampled_kernel, cpu_time = kernel + tree->user_time;
	VEC(struct rank) ranks = { 0 };
	struct layout layout;

	layout_init(&layout, tree, false);
	vec_for_each(label, &tree->labels)
		if (ranking_lists(&layout, label, least_percent))
			vec_push(&ranks, rank_of(tree, label));
	vec_sort(&ranks, rank_compare);

	uint64_t as_weight = mul_div(tree->nodes.at[0].total[SIDE_NOW].weight, kernel, cpu_time);

	for (size_t i = 0; i <= ranks.count; i++) {
		if (kernel &&
		    (i == ranks.count || ranks.at[i].label->self[SIDE_NOW].weight <= as_weight)) {
			layout_add_unsampled(&layout, "[kernel, not sampled]", kernel, cpu_time);
			kernel = 0;
		}
		if (i < ranks.count)
			layout_add_label(&layout, ranks.at[i].label);
	}
	if (layout.ratios.count && ranks.count)
		sheet_note(layout.sheet, "%sRatios are of a row's self time, and need %d samples.",
			   layout.ratios.at[layout.ratios.count - 1].is_ipc
				   ? ""
				   : "/ki is per thousand instructions. ",
			   RATIO_LEAST_SAMPLES);
	ranking_add_notes(layout.sheet, tree);
	vec_free(&ranks);
	return layout_finish(&layout);
}

struct sheet *ranking_sheet(const struct tree *tree)
{
	return ranking_sheet_above(tree, 0);
}

static bool outline_lists(const struct layout *layout, const struct tree_node *node,
			  double least_percent)
{
	const struct tree *tree = layout->tree;
	const struct amount wholes[SIDES] = {
		layout->wholes[tree->groups.at[tree->labels.at[node->label].group].event],
		tree->nodes.at[0].total[SIDE_BASELINE],
	};

	for (enum side side = 0; side < SIDES; side++)
		if (node->total[side].samples &&
		    amount_reaches(node->total[side], wholes[side], least_percent))
			return true;
	return false;
}

/* The hottest path stops where a node's own time outweighs that of its hottest callee. */
static bool outline_stays_hot(const struct tree *tree, const struct tree_node *node)
{
	return tree->bottom_up || tree->nodes.at[node->child].total[SIDE_NOW].weight >=
					  node->self[SIDE_NOW].weight / 8;
}

struct sheet *tree_sheet(struct tree *tree, const struct map *opened, double least_percent)
{
	struct layout layout;
	bool open = true;

	layout_init(&layout, tree, true);
	tree_sort_children(tree, 0, TREE_BY_WEIGHT);

	uint32_t hottest = tree->nodes.at[0].child;

	for (uint32_t id = 0; (id = tree_next(tree, id, open));) {
		const struct tree_node *node = &tree->nodes.at[id];

		open = outline_lists(&layout, node, least_percent);
		if (!open)
			continue;

		struct sheet_row *row = layout_add_node(&layout, node);
		enum row_state state = opened ? map_get(opened, node->id) : ROW_STATE_OPEN;

		if (state == ROW_STATE_OPEN || id == hottest)
			tree_sort_children(tree, id, TREE_BY_WEIGHT);
		open = node->child && (state ? state == ROW_STATE_OPEN
					     : id == hottest && outline_stays_hot(tree, node));
		if (id == hottest)
			hottest = node->child;
		row->flags |= (node->child && opened ? ROW_PARENT : 0) | (open ? ROW_OPEN : 0);
	}
	if (least_percent > 0 && layout.sheet->rows.count)
		sheet_note(layout.sheet,
			   "Paths under %g%% are left out; --percent-limit 0 shows all.",
			   least_percent);
	tables_add_notes(layout.sheet, tree);
	return layout_finish(&layout);
}

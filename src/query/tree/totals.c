// SPDX-License-Identifier: GPL-2.0-or-later
/* Totals of nodes and of labels. */
#include "query/tree/totals.h"

static void totals_sum_nodes(struct tree *tree)
{
	struct tree_node *nodes = tree->nodes.at;

	for (size_t id = tree->nodes.count; id--;) {
		for (enum side side = 0; side < SIDES; side++) {
			amount_add(&nodes[id].total[side], nodes[id].self[side]);
			if (id)
				amount_add(&nodes[nodes[id].parent].total[side],
					   nodes[id].total[side]);
		}
	}
}

/* A label's total is that of its outermost nodes, so that recursion counts once. */
static void totals_sum_labels(struct tree *tree)
{
	AUTO_FREE uint32_t *open = mem_alloc(tree->labels.count, sizeof(*open));
	const struct tree_node *nodes = tree->nodes.at;
	uint32_t id = 0;

	do {
		const struct tree_node *node = &nodes[id];

		if (!open[node->label]++)
			for (enum side side = 0; side < SIDES; side++)
				amount_add(&tree->labels.at[node->label].total[side],
					   node->total[side]);
		if (node->child) {
			id = node->child;
			continue;
		}
		for (; id && !nodes[id].sibling; id = nodes[id].parent)
			open[nodes[id].label]--;
		open[nodes[id].label]--;
		id = nodes[id].sibling;
	} while (id);
}

void totals_sum(struct tree *tree)
{
	totals_sum_nodes(tree);
	totals_sum_labels(tree);
}

void totals_collapse(struct grower *grower)
{
	struct tree *tree = grower->tree;
	AUTO_FREE uint32_t *labels = mem_alloc(tree->groups.count, sizeof(*labels));

	totals_sum(tree);
	for (size_t i = 0; i < tree->groups.count; i++)
		labels[i] = tree->nodes.at[tree->groups.at[i].node].label;
	map_deinit(&grower->children);
	tree->nodes.count = 1;
	tree->nodes.at[0] = (struct tree_node){ .label = labels[0] };
	for (size_t i = 1; i < tree->groups.count; i++)
		tree->groups.at[i].node = grow_child(grower, 0, labels[i], false);
	/* What lay below each node that stays becomes its own, so the next sum counts it once. */
	for (size_t i = 0; i < tree->groups.count; i++) {
		struct tree_label *label = &tree->labels.at[labels[i]];

		if (i || tree->groups.count == 1)
			memcpy(tree->nodes.at[tree->groups.at[i].node].self, label->total,
			       sizeof(label->total));
		memset(label->total, 0, sizeof(label->total));
	}
	tree->no_calls = "too many stacks for --memory; choose a shorter time";
}

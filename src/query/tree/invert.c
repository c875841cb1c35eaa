// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/invert.h"

#include "query/tree/grow.h"

/* Paths with less than one part in this many are not followed. */
enum {
	FOLLOWED_PARTS = 10000
};

/* A walk up one top-down path, from its leaf to the root. All walks advance a frame at a time. */
struct walk {
	uint32_t from; /* the top-down node that comes next */
	uint32_t node; /* the bottom-up node reached */
	struct amount amounts[SIDES];
};

struct inversion {
	struct grower grower;
	struct tree_node *down;
	size_t down_count;
	VEC(struct walk) walks;
	const struct query *query;
	size_t steps;
	bool cancelled;
};

static bool invert_go_on(struct inversion *inversion)
{
	if (++inversion->steps % GROW_STRETCH == 0 && !query_go_on(inversion->query, 1))
		inversion->cancelled = true;
	return !inversion->cancelled;
}

static void invert_add(struct amount *sums, const struct amount *amounts)
{
	for (enum side side = 0; side < SIDES; side++)
		amount_add(&sums[side], amounts[side]);
}

static void invert_start(struct inversion *inversion, uint32_t id, const struct amount *amounts)
{
	struct tree *tree = inversion->grower.tree;
	const struct tree_node *leaf = &inversion->down[id];
	uint32_t top = tree->groups.at[tree->labels.at[leaf->label].group].node;
	uint32_t node = grow_child(&inversion->grower, top, leaf->label, false);

	invert_add(tree->nodes.at[node].self, leaf->self);
	invert_add(tree->nodes.at[node].total, amounts);
	vec_push(&inversion->walks,
		 (struct walk){ leaf->parent, node, { amounts[0], amounts[1] } });
}

static void invert_find_starts(struct inversion *inversion, const bool *starts)
{
	AUTO_FREE bool *within = mem_alloc(inversion->down_count, sizeof(*within));

	for (uint32_t id = 1; id < inversion->down_count && invert_go_on(inversion); id++) {
		const struct tree_node *node = &inversion->down[id];

		within[id] = starts && (within[node->parent] || starts[node->label]);
		if (within[id] && !within[node->parent])
			invert_start(inversion, id, node->total);
		else if (!starts &&
			 (node->self[SIDE_NOW].samples || node->self[SIDE_BASELINE].samples))
			invert_start(inversion, id, node->self);
	}
}

static bool invert_follows(const struct inversion *inversion, const struct walk *walk)
{
	const struct tree *tree = inversion->grower.tree;
	const struct amount *total = tree->nodes.at[walk->node].total,
			    *all = inversion->down[0].total;

	if (tree->labels.at[inversion->down[walk->from].label].role <= LABEL_GROUP)
		return false;
	return total[SIDE_NOW].weight >= amount_active(all[SIDE_NOW]) / FOLLOWED_PARTS ||
	       total[SIDE_BASELINE].weight > all[SIDE_BASELINE].weight / FOLLOWED_PARTS;
}

static void invert_step(struct inversion *inversion)
{
	struct tree *tree = inversion->grower.tree;
	size_t kept = 0;

	vec_for_each(walk, &inversion->walks) {
		if (!invert_go_on(inversion) || !invert_follows(inversion, walk))
			continue;

		const struct tree_node *caller = &inversion->down[walk->from];

		walk->node = grow_child(&inversion->grower, walk->node, caller->label, false);
		walk->from = caller->parent;
		invert_add(tree->nodes.at[walk->node].total, walk->amounts);
		inversion->walks.at[kept++] = *walk;
	}
	inversion->walks.count = kept;
}

bool invert_tree(struct tree *tree, const struct query *query, const bool *starts)
{
	struct inversion inversion = { .grower.tree = tree,
				       .down = tree->nodes.at,
				       .down_count = tree->nodes.count,
				       .query = query };

	memset(&tree->nodes, 0, sizeof(tree->nodes));
	vec_push(&tree->nodes, inversion.down[0]);
	tree->nodes.at[0].child = 0;
	for (size_t i = 1; i < tree->groups.count; i++) {
		struct tree_group *group = &tree->groups.at[i];
		const struct tree_node *old = &inversion.down[group->node];

		group->node = grow_child(&inversion.grower, 0, old->label, false);
		invert_add(tree->nodes.at[group->node].total, old->total);
	}
	invert_find_starts(&inversion, starts);
	while (inversion.walks.count)
		invert_step(&inversion);
	/* One node stands for a function's inlined calls and its real ones. */
	vec_for_each(node, &tree->nodes)
		node->inlined = tree->labels.at[node->label].site.inlined;
	tree->bottom_up = true;
	grower_deinit(&inversion.grower);
	vec_free(&inversion.walks);
	free(inversion.down);
	return !inversion.cancelled;
}

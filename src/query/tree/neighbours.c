// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/neighbours.h"

#include "query/tree/layout.h"

/* A fifth of a tree_node: a screen holds these while it builds the next tree. */
struct call_node {
	uint32_t label : 31, inlined : 1;
	uint32_t parent;
	uint64_t weight, active; /* its total, with idle threads and without */
};

struct call_tree {
	struct tree *tree; /* without its nodes */
	struct call_node *nodes;
	size_t count;
};

struct call_tree *call_tree_create(struct tree *tree)
{
	struct call_tree *calls = mem_new(struct call_tree);
	struct call_node *nodes = (struct call_node *)tree->nodes.at;

	/* In place: each is written over nodes that have been read. */
	for (size_t id = 0; id < tree->nodes.count; id++) {
		const struct tree_node *node = &tree->nodes.at[id];
		struct call_node small = { node->label, node->inlined, node->parent,
					   node->total[SIDE_NOW].weight,
					   amount_active(node->total[SIDE_NOW]) };

		nodes[id] = small;
	}
	*calls = (struct call_tree){ tree, mem_resize(nodes, tree->nodes.count, sizeof(*nodes)),
				     tree->nodes.count };
	memset(&tree->nodes, 0, sizeof(tree->nodes));
	return calls;
}

void call_tree_destroy(struct call_tree *calls)
{
	if (!calls)
		return;
	tree_destroy(calls->tree);
	free(calls->nodes);
	free(calls);
}

/* Or the number of labels. */
static uint32_t label_find(const struct tree *tree, uint64_t id)
{
	uint32_t label = 0;

	while (label < tree->labels.count && tree->labels.at[label].id != id)
		label++;
	return label;
}

/* The neighbour that the call into `node` gives to `label`, plus 1; or 0. */
static uint32_t neighbour_at(const struct call_node *nodes, uint32_t node, uint32_t label,
			     enum neighbours which)
{
	uint32_t callee = nodes[node].label, caller = nodes[nodes[node].parent].label;

	if (which == NEIGHBOURS_CALLERS)
		return callee == label ? caller + 1 : 0;
	return caller == label ? callee + 1 : 0;
}

/* A stack counts once for each neighbour, however often it repeats that call. */
static void neighbours_weigh(const struct call_tree *calls, uint32_t label, enum neighbours which,
			     uint64_t *weights)
{
	const struct call_node *nodes = calls->nodes;
	AUTO_FREE uint32_t *counted = mem_alloc(calls->count, sizeof(*counted));

	/* `counted` links each node to the nearest call at or above it that was counted. */
	for (uint32_t node = 1; node < calls->count; node++) {
		uint32_t neighbour = neighbour_at(nodes, node, label, which);
		uint32_t above = counted[node] = counted[nodes[node].parent];

		if (!neighbour)
			continue;
		while (above && neighbour_at(nodes, above, label, which) != neighbour)
			above = counted[nodes[above].parent];
		if (!above) {
			counted[node] = node;
			weights[neighbour - 1] += nodes[node].weight;
		}
	}
}

struct sheet *neighbours_sheet(const struct call_tree *calls, uint64_t id, enum neighbours which)
{
	const struct tree *tree = calls->tree;
	bool callers = which == NEIGHBOURS_CALLERS;
	const struct sheet_column columns[] = {
		{ "percent", "Share", CELL_PERCENT, 0, 0 },
		{ "name", callers ? "Caller" : "Callee", CELL_TEXT, COLUMN_NAME, 0 },
	};
	struct sheet *sheet = sheet_create(columns, ARRAY_SIZE(columns));
	AUTO_FREE uint64_t *weights = mem_alloc(tree->labels.count, sizeof(*weights));
	uint32_t chosen = label_find(tree, id);

	sheet->empty = tree->no_calls ?: "none";
	if (chosen == tree->labels.count)
		return sheet;
	neighbours_weigh(calls, chosen, which, weights);
	for (size_t i = 0; i < tree->labels.count; i++) {
		const struct tree_label *label = &tree->labels.at[i];

		if (!weights[i] || label->role <= LABEL_GROUP)
			continue;

		struct sheet_row *row = sheet_add_row(sheet, label->id, 0);

		row->cells[0] =
			cell_percent(weights[i], tree->labels.at[chosen].total[SIDE_NOW].weight);
		row->cells[1] = cell_text(sheet, label->name);
		row->flags |= label->site.inlined ? ROW_INLINED : 0;
		layout_mark(sheet, row, tree, label);
	}
	sheet_sort(sheet, 1, false);
	sheet_sort(sheet, 0, true);
	return sheet;
}

static uint32_t heaviest_node(const struct call_tree *calls, uint32_t label)
{
	uint64_t heaviest = 0;
	uint32_t found = 0;

	for (uint32_t node = 1; node < calls->count; node++) {
		if (calls->nodes[node].label == label && calls->nodes[node].active > heaviest) {
			heaviest = calls->nodes[node].active;
			found = node;
		}
	}
	return found;
}

struct sheet *heaviest_sheet(const struct call_tree *calls, uint64_t id)
{
	static const struct sheet_column columns[] = {
		{ "percent", "Total", CELL_PERCENT, 0, 0 },
		{ "name", "Function", CELL_TEXT, COLUMN_NAME, 0 },
		{ "module", "Module", CELL_TEXT, 0, 1 },
	};
	const struct tree *tree = calls->tree;
	struct sheet *sheet = sheet_create(columns, ARRAY_SIZE(columns));

	sheet->empty = tree->no_calls ?: "none";
	for (uint32_t at = heaviest_node(calls, label_find(tree, id)); at;
	     at = calls->nodes[at].parent) {
		const struct call_node *node = &calls->nodes[at];
		const struct tree_label *label = &tree->labels.at[node->label];
		struct sheet_row *row =
			sheet_add_row(sheet, map_mix(label->id, sheet->rows.count), 0);

		row->cells[0] = cell_percent(node->active, calls->nodes[0].active);
		row->cells[1] = cell_text(sheet, label->name);
		row->cells[2] = cell_text(sheet, label->site.module_name);
		row->flags = node->inlined ? ROW_INLINED : 0;
		row->site_kind = label->site.kind;
	}
	return sheet;
}

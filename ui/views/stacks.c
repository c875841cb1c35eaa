// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/views/stacks.h"

enum {
	MIN_TRUNK = 8
};

void stacks_deinit(struct stacks *stacks)
{
	tree_destroy(stacks->tree);
	free(stacks->matches);
}

const char *stacks_shape(const struct stacks *stacks, struct query *query)
{
	query->bottom_up = stacks->bottom_up;
	query->fold_recursion = stacks->fold_recursion;
	return stacks->bottom_up ? "callers" : "tree";
}

bool stacks_update(struct stacks *stacks, struct ui_state *ui, unsigned flags)
{
	struct query query = ui_state_query(ui);

	stacks_shape(stacks, &query);
	if (stacks->built_for != ui_state_query_id(ui, &query)) {
		struct tree *fresh =
			tree_build(&query, flags | (stacks->bottom_up ? TREE_FROM_FOCUS : 0));

		if (!fresh)
			return false;
		tree_destroy(stacks->tree);
		stacks->tree = fresh;
		stacks->built_for = ui_state_query_id(ui, &query);
	}

	const struct tree *tree = stacks->tree;

	free(stacks->matches);
	stacks->matches = NULL;
	if (!ui->search.text)
		return true;
	stacks->matches = mem_alloc(tree->labels.count, sizeof(*stacks->matches));
	for (size_t i = 0; i < tree->labels.count; i++) {
		const struct tree_label *label = &tree->labels.at[i];

		stacks->matches[i] = label->role != LABEL_ROOT &&
				     (search_matches(&ui->search, label->name) ||
				      search_matches(&ui->search, label->site.module_name));
	}
	return true;
}

bool stacks_act(struct stacks *stacks, struct ui_state *ui, const struct input *input)
{
	if (input->action == ACTION_INVERT)
		stacks->bottom_up = !stacks->bottom_up;
	else if (input->action == ACTION_RECURSION)
		stacks->fold_recursion = !stacks->fold_recursion;
	else
		return false;
	stacks->sought = ui_state_picked(ui);
	ui->view_stale = true;
	return true;
}

uint32_t stacks_seek(struct stacks *stacks, uint32_t current)
{
	const struct tree *tree = stacks->tree;
	uint64_t sought = stacks->sought, heaviest = 0;
	uint32_t found = 0;

	stacks->sought = 0;
	if (sought && tree_label_of(tree, current)->site.function_id == sought)
		return current;
	for (uint32_t node = 1; sought && node < tree->nodes.count; node++) {
		uint64_t weight = amount_active(tree->nodes.at[node].total[SIDE_NOW]);

		if (tree_label_of(tree, node)->site.function_id == sought && weight > heaviest) {
			heaviest = weight;
			found = node;
		}
	}
	return found;
}

uint32_t stacks_trunk_end(const struct stacks *stacks, int rows)
{
	const struct tree_node *nodes = stacks->tree->nodes.at;
	uint64_t least = mul_div(amount_active(nodes[0].total[SIDE_NOW]), 9, 10);
	uint32_t end = 0;

	for (uint32_t node = nodes[0].child; node && !stacks->bottom_up;) {
		bool holds = amount_active(nodes[node].total[SIDE_NOW]) > least;

		end = holds ? node : end;
		node = holds ? nodes[node].child : nodes[node].sibling;
	}
	return (int)nodes[end].depth > MAX(rows / 3, MIN_TRUNK) ? end : 0;
}

const char *stacks_direction(const struct stacks *stacks)
{
	if (stacks->fold_recursion)
		return stacks->bottom_up ? "bottom-up, recursion folded"
					 : "top-down, recursion folded";
	return stacks->bottom_up ? "bottom-up" : "top-down";
}

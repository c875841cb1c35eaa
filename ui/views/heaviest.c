// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/views/heaviest.h"

static uint32_t heaviest_node(const struct tree *tree, uint64_t id)
{
	uint64_t heaviest = 0;
	uint32_t found = 0;

	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint64_t weight = amount_active(tree->nodes.at[node].total[SIDE_NOW]);

		if (weight > heaviest && tree_label_of(tree, node)->id == id) {
			heaviest = weight;
			found = node;
		}
	}
	return found;
}

struct sheet *heaviest_sheet(const struct tree *tree, uint64_t id)
{
	static const struct sheet_column columns[] = {
		{ "percent", "Total", CELL_PERCENT, 0, 0 },
		{ "name", "Function", CELL_TEXT, COLUMN_NAME, 0 },
		{ "module", "Module", CELL_TEXT, 0, 1 },
	};
	struct sheet *sheet = sheet_create(columns, ARRAY_SIZE(columns));

	sheet->empty = tree->no_calls ?: "none";
	for (uint32_t at = heaviest_node(tree, id); at; at = tree->nodes.at[at].parent) {
		const struct tree_node *node = &tree->nodes.at[at];
		const struct tree_label *label = tree_label_of(tree, at);
		struct sheet_row *row = sheet_add_row(sheet, node->id, 0);

		row->cells[0] = cell_percent(amount_active(node->total[SIDE_NOW]),
					     amount_active(tree->nodes.at[0].total[SIDE_NOW]));
		row->cells[1] = cell_text(sheet, label->name);
		row->cells[2] = cell_text(sheet, label->site.module_name);
		row->flags = node->inlined ? ROW_INLINED : 0;
		row->site_kind = label->site.kind;
	}
	return sheet;
}

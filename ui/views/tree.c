// SPDX-License-Identifier: GPL-2.0-or-later
/* The Tree view: the call tree as an outline. */
#include "query/tree/tables.h"
#include "ui/widgets/grid.h"
#include "ui/views/stacks.h"
#include "ui/frame/view.h"

struct outline {
	struct stacks stacks;
	struct grid grid;
	bool has_moved;
};

static void open_above(const struct tree *tree, uint32_t node, struct map *opened)
{
	while (node) {
		node = tree->nodes.at[node].parent;
		map_put(opened, tree->nodes.at[node].id, ROW_STATE_OPEN);
	}
}

static void open_to_matches(const struct stacks *stacks, struct map *opened)
{
	const struct tree *tree = stacks->tree;

	for (uint32_t node = tree_next(tree, 0, true); node;
	     node = tree_next(tree, node, !stacks_match(stacks, node)))
		if (stacks_match(stacks, node))
			open_above(tree, node, opened);
}

/* A sheet holds only the rows that show, so it is made again whenever one opens. */
static void list_rows(struct outline *outline, struct ui_state *ui)
{
	struct map opened = { 0 };

	if (outline->stacks.matches)
		open_to_matches(&outline->stacks, &opened);
	map_for_each(slot, &outline->grid.opened)
		map_put(&opened, slot->key, slot->value);
	grid_set(&outline->grid, tree_sheet(outline->stacks.tree, &opened, 0), &ui->search);
	map_deinit(&opened);
}

static uint32_t selected_node(const struct outline *outline)
{
	return outline->grid.pinned ? tree_find(outline->stacks.tree, outline->grid.selected_id)
				    : 0;
}

static bool update(void *state, struct ui_state *ui)
{
	struct outline *outline = state;

	if (!stacks_update(&outline->stacks, ui, 0))
		return false;

	const struct tree *tree = outline->stacks.tree;
	uint32_t selected = selected_node(outline);
	uint32_t node = stacks_seek(&outline->stacks, selected) ?: selected;

	/* It stays in sight when a search ends, or when another path becomes the hottest. */
	if (node) {
		open_above(tree, node, &outline->grid.opened);
		grid_select(&outline->grid, tree->nodes.at[node].id);
	}
	list_rows(outline, ui);
	grid_point(&outline->grid, ui);
	return true;
}

static void enter(void *state, struct ui_state *ui)
{
	struct outline *outline = state;

	outline->stacks.sought = ui_state_picked(ui);
}

/* Until the user moves, the selection is at the trunk's end, with its callees in sight. */
static void skip_trunk(struct outline *outline, struct ui_state *ui, int rows)
{
	struct grid *grid = &outline->grid;

	if (outline->has_moved || grid->pinned || !grid_row(grid))
		return;

	uint32_t end = stacks_trunk_end(&outline->stacks, rows);

	grid_select(grid, outline->stacks.tree->nodes.at[end].id);
	grid->pinned = grid->list.has_jumped = false;
	grid->list.top = sub_or_zero(grid->list.selected, 2);
	grid_point(grid, ui);
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct outline *outline = state;
	struct pen pen = area_pen(area_take_bottom(&area, area.height > 6), 0);

	pen_printf(&pen, STYLE_DIM, " %s: under each function, %s",
		   stacks_direction(&outline->stacks),
		   outline->stacks.bottom_up ? "its callers" : "what it calls");
	grid_draw_notes(&outline->grid, &area);
	skip_trunk(outline, ui, area.height);
	outline->grid.thin_bars = true;
	grid_draw(&outline->grid, ui, area);
}

/* Opens all below the selected row; or closes it all, if it was all open. */
static void switch_all(struct outline *outline)
{
	const struct tree *tree = outline->stacks.tree;
	struct map *opened = &outline->grid.opened;
	uint32_t top = tree_find(tree, grid_row(&outline->grid)->id);
	bool was_open = true;

	for (int pass = 0; pass < 2; pass++) {
		uint32_t node = top;

		do {
			uint64_t id = tree->nodes.at[node].id;

			if (tree->nodes.at[node].child && pass)
				map_put(opened, id, was_open ? ROW_STATE_CLOSED : ROW_STATE_OPEN);
			else if (tree->nodes.at[node].child)
				was_open &= map_get(opened, id) == ROW_STATE_OPEN;
			node = tree_next(tree, node, true);
		} while (tree->nodes.at[node].depth > tree->nodes.at[top].depth);
	}
	grid_select(&outline->grid, grid_row(&outline->grid)->id);
}

static bool act(void *state, struct ui_state *ui, const struct input *input)
{
	struct outline *outline = state;
	enum grid_outcome outcome = GRID_FOLDED;

	if (stacks_act(&outline->stacks, ui, input)) {
		outline->grid.pinned = outline->has_moved = false;
		map_deinit(&outline->grid.opened);
		return true;
	}
	if (input->action == ACTION_OPEN_ALL && grid_row(&outline->grid))
		switch_all(outline);
	else
		outcome = grid_act(&outline->grid, ui, input);
	outline->has_moved |= outcome != GRID_IGNORED;
	if (outcome == GRID_FOLDED)
		list_rows(outline, ui);
	if (outcome == GRID_ACTIVATED) {
		ui_state_search(ui, "");
		ui_state_narrow(ui, &grid_row(&outline->grid)->narrowing);
	}
	grid_point(&outline->grid, ui);
	if (outcome == GRID_ACTIVATED)
		enter(state, ui);
	return outcome != GRID_IGNORED;
}

static const char *shape(const void *state, struct query *query)
{
	const struct outline *outline = state;

	return stacks_shape(&outline->stacks, query);
}

static void deinit(void *state)
{
	struct outline *outline = state;

	grid_deinit(&outline->grid);
	stacks_deinit(&outline->stacks);
}

const struct ui_view tree_view = {
	TAB_VIEW("Tree", SCOPE_TREE, struct outline),
	.about =
		"Top-down, each function has what it calls under it. Bottom-up, the top rows are "
		"where the time was spent, and their callers are under them. The hottest path starts "
		"open. Deep rows slide to the left, and a figure then gives their depth.",
};

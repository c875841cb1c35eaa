// SPDX-License-Identifier: GPL-2.0-or-later
/* The Functions view: the ranking, with the callers and callees of the selected row. */
#include "query/intervals.h"
#include "query/tree/neighbours.h"
#include "query/tree/tables.h"
#include "query/views/latency.h"
#include "ui/widgets/grid.h"
#include "ui/widgets/name.h"
#include "ui/frame/view.h"

enum pane {
	PANE_TABLE,
	PANE_CALLERS,
	PANE_CALLEES,
	PANE_STACK, /* only on a wide screen, and only to look at */
	PANES
};

enum {
	SIDE_BY_SIDE = 160, /* columns from which callers and callees stand beside the table */
	MIN_ROWS = 9,	    /* below which they are left out */
};

struct functions {
	struct call_tree *calls;
	uint64_t built_for;
	struct grid grids[PANES];
	struct area areas[PANES];
	enum pane pane;
	enum key key;
	bool by_thread;	 /* in place of `key`, because the waits have no stacks */
	bool has_wakers; /* they stand in place of the callees, which for a wait say little */
	uint64_t neighbours_of, wakers_for;
	VEC(uint64_t) visited; /* rows that were left through a caller or callee */
};

static const char *shape(const void *state, struct query *query)
{
	const struct functions *functions = state;

	query->by =
		(struct keys){ 1, { functions->by_thread ? KEY_THREAD : (uint8_t)functions->key } };
	return "functions";
}

static void set_pane(struct functions *functions, enum pane pane)
{
	if (pane != PANE_STACK && functions->grids[pane].lines.count &&
	    functions->areas[pane].height)
		functions->pane = pane;
	else
		functions->pane = PANE_TABLE;
}

static struct sheet *pane_sheet(const struct call_tree *calls, uint64_t id, enum pane pane)
{
	if (pane == PANE_STACK)
		return heaviest_sheet(calls, id);
	return neighbours_sheet(calls, id,
				pane == PANE_CALLERS ? NEIGHBOURS_CALLERS : NEIGHBOURS_CALLEES);
}

/* Brings the panes and the UI state in step with the selected row. */
static void follow(struct functions *functions, struct ui_state *ui, bool tree_is_new)
{
	const struct sheet_row *row = grid_row(&functions->grids[PANE_TABLE]);
	uint64_t id = row ? row->id : 0;
	bool has_moved = id != functions->neighbours_of;

	for (enum pane pane = PANE_CALLERS; pane < PANES && (has_moved || tree_is_new); pane++) {
		struct grid *grid = &functions->grids[pane];

		grid->bare = true;
		grid->pinned &= !has_moved;
		if (pane == PANE_CALLEES && functions->has_wakers)
			ui->view_stale = true;
		else
			grid_set(grid, pane_sheet(functions->calls, id, pane), NULL);
	}
	functions->neighbours_of = id;
	set_pane(functions, functions->pane);
	grid_point(&functions->grids[functions->pane], ui);
	ui->cursor.picked |= functions->pane != PANE_TABLE;
}

/* A plain user's --off-cpu may give durations only. */
static bool lacks_stacks(const struct tree *tree)
{
	vec_for_each(label, &tree->labels)
		if (label->role == LABEL_CODE && strcmp(label->name, "[no stack]") != 0)
			return false;
	return tree->type->is_interval && tree->nodes.at[0].child;
}

static bool find_wakers(struct functions *functions, const struct query *query)
{
	uint64_t id = map_mix(functions->built_for, functions->neighbours_of);

	if (!functions->has_wakers || id == functions->wakers_for)
		return true;

	struct sheet *sheet = wakers_sheet_of(query, functions->neighbours_of);

	if (!sheet)
		return false;
	sheet->empty = "none";
	/* The pane is short, so the callers of one waker must not crowd out the others. */
	vec_for_each(row, &sheet->rows)
		if (row != sheet->rows.at && !(*row)->depth)
			sheet->rows.at[0]->flags &= ~ROW_OPEN;
	grid_set(&functions->grids[PANE_CALLEES], sheet, NULL);
	functions->wakers_for = id;
	return true;
}

static bool update(void *state, struct ui_state *ui)
{
	struct functions *functions = state;
	struct query query = ui_state_query(ui);

	query.by = (struct keys){ 1, { (uint8_t)functions->key } };

	uint64_t id = ui_state_query_id(ui, &query);

	if (functions->built_for == id) {
		grid_search(&functions->grids[PANE_TABLE], &ui->search);
		follow(functions, ui, false);
		return find_wakers(functions, &query);
	}

	struct tree *tree = tree_build(&query, TREE_RANKING);
	bool by_thread = tree && lacks_stacks(tree);

	if (by_thread) {
		tree_destroy(tree);
		query.by.at[0] = KEY_THREAD;
		tree = tree_build(&query, TREE_RANKING);
	}
	if (!tree)
		return false;

	struct sheet *sheet = ranking_sheet(tree);

	if (by_thread)
		sheet_note(sheet, "These waits have no stacks, so the rows are threads.");
	functions->built_for = id;
	functions->by_thread = by_thread;
	functions->has_wakers = tree->type == &event_type_off_cpu && !by_thread &&
				functions->key == KEY_FUNCTION &&
				!intervals_why_no_wakers(query.profile);
	functions->wakers_for = 0;
	call_tree_destroy(functions->calls);
	functions->calls = call_tree_create(tree);
	functions->grids[PANE_TABLE].scales_bars = true;
	grid_set(&functions->grids[PANE_TABLE], sheet, &ui->search);
	follow(functions, ui, true);
	return find_wakers(functions, &query);
}

static void enter(void *state, struct ui_state *ui)
{
	struct functions *functions = state;

	functions->pane = PANE_TABLE;
	if (ui_state_picked(ui) && functions->key == KEY_FUNCTION)
		grid_select(&functions->grids[PANE_TABLE], ui_state_picked(ui));
}

static void draw_pane(struct functions *functions, const struct ui_state *ui, enum pane pane)
{
	static const char *const titles[PANES] = { NULL, " callers ", " callees ",
						   " heaviest stack " };
	struct grid *grid = &functions->grids[pane];
	struct area area = functions->areas[pane];
	struct pen pen = area_pen(area_take_top(&area, 1), 0);
	const struct sheet_row *row = grid_row(&functions->grids[PANE_TABLE]);

	pen_text(&pen, STYLE_FAINT, area.x ? "──" : " ─");
	pen_text(&pen, functions->pane == pane ? STYLE_KEY : STYLE_HEADING,
		 pane == PANE_CALLEES && functions->has_wakers ? " wakers " : titles[pane]);
	if (row->function && functions->key == KEY_FUNCTION && pen_room(&pen) > 12) {
		pen_text(&pen, STYLE_DIM, "of ");
		name_draw(&pen, STYLE_DIM, row->function, 3);
		pen_skip(&pen, 1);
	}
	pen_repeat(&pen, pen_room(&pen), STYLE_FAINT, "─");
	grid_draw(grid, ui, area);
}

static void draw_divider(struct area area, const char *top)
{
	for (int row = 0; row < area.height; row++) {
		struct pen pen = area_pen(area, row);

		pen_text(&pen, STYLE_FAINT, row ? "│" : top);
	}
}

static void split_beside(struct area *areas, struct area area)
{
	int rows = area.height / (area.height >= 30 ? 4 : 3);

	areas[PANE_TABLE] = area_take_left(&area, area.width * 3 / 5);

	struct area divider = area_take_left(&area, 1);

	for (enum pane pane = PANE_CALLERS; pane < PANES; pane++) {
		areas[pane] = area_take_top(&area, pane == PANE_STACK ? area.height : rows);
		draw_divider(area_take_top(&divider, areas[pane].height),
			     pane == PANE_CALLERS ? "┌" : "├");
	}
}

static void split(struct functions *functions, struct area area)
{
	struct area *areas = functions->areas;

	memset(functions->areas, 0, sizeof(functions->areas));
	if (!grid_row(&functions->grids[PANE_TABLE]) || area.height < MIN_ROWS ||
	    functions->by_thread) {
		areas[PANE_TABLE] = area;
	} else if (area.width >= SIDE_BY_SIDE) {
		split_beside(areas, area);
	} else {
		areas[PANE_TABLE] =
			area_take_top(&area, area.height - CLAMP(area.height / 3, 4, 12));
		areas[PANE_CALLERS] = area_take_left(&area, area.width / 2);
		draw_divider(area_take_left(&area, 1), "┬");
		areas[PANE_CALLEES] = area;
	}
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct functions *functions = state;
	struct grid *table = &functions->grids[PANE_TABLE];

	split(functions, area);
	set_pane(functions, functions->pane);
	for (enum pane pane = 0; pane < PANES; pane++)
		functions->grids[pane].unfocused = pane != functions->pane;
	area = functions->areas[PANE_TABLE];
	if (ui->advice && *ui->advice && area.height >= MIN_ROWS) {
		struct pen pen = area_pen(area_take_bottom(&area, 1), 0);

		pen_printf(&pen, STYLE_WARNING, " %s", ui->advice);
	}
	grid_draw_notes(table, &area);
	grid_draw(table, ui, area);
	for (enum pane pane = PANE_CALLERS; pane < PANES; pane++)
		if (functions->areas[pane].height)
			draw_pane(functions, ui, pane);
}

static void group_by(struct functions *functions, struct ui_state *ui, enum key key)
{
	functions->key = key;
	functions->grids[PANE_TABLE].pinned = false;
	functions->visited.count = 0;
	ui->view_stale = true;
}

/* Goes to a caller's or callee's own row, and stays in the pane to go further the same way. */
static void visit(struct functions *functions, struct ui_state *ui, uint64_t id)
{
	struct grid *table = &functions->grids[PANE_TABLE];
	uint64_t from = grid_row(table)->id;

	if (ui->search.text) {
		ui_state_search(ui, "");
		grid_search(table, NULL);
	}
	if (grid_select(table, id) && id != from)
		vec_push(&functions->visited, from);
	else
		grid_select(table, from);
}

static void activate(struct functions *functions, struct ui_state *ui)
{
	const struct sheet_row *row = grid_row(&functions->grids[functions->pane]);

	if (functions->pane != PANE_TABLE) {
		visit(functions, ui, row->id);
		return;
	}
	/* The filter has found its row, and would now hide what the zoom is meant to show. */
	ui_state_search(ui, "");
	if (!ui_state_narrow(ui, &row->narrowing))
		return;
	functions->visited.count = 0;
	if (functions->key == KEY_MODULE && !functions->by_thread)
		group_by(functions, ui, KEY_FUNCTION);
}

static bool go_back(struct functions *functions)
{
	if (functions->visited.count)
		grid_select(&functions->grids[PANE_TABLE],
			    functions->visited.at[--functions->visited.count]);
	else if (functions->pane != PANE_TABLE)
		functions->pane = PANE_TABLE;
	else
		return false;
	return true;
}

/* The mouse acts on the pane that it is over. False if that gave another pane the focus. */
static bool follow_mouse(struct functions *functions, const struct input *input)
{
	enum pane before = functions->pane;

	if (input->press.key < PRESS_BUTTON || input->press.key == PRESS_BUTTON_UP)
		return true;
	for (enum pane pane = 0; pane < PANES; pane++)
		if (area_holds(&functions->areas[pane], input->press.x, input->press.y))
			set_pane(functions, pane);
	return functions->pane == before;
}

static bool act_on_rows(struct functions *functions, struct ui_state *ui, const struct input *input)
{
	bool had_focus = follow_mouse(functions, input);
	bool is_order = input->action == ACTION_SORT || input->action == ACTION_REVERSE;
	enum grid_outcome outcome =
		grid_act(&functions->grids[is_order ? PANE_TABLE : functions->pane], ui, input);

	if (outcome == GRID_ACTIVATED && had_focus)
		activate(functions, ui);
	if (outcome == GRID_MOVED && functions->pane == PANE_TABLE)
		functions->visited.count = 0;
	return outcome != GRID_IGNORED;
}

static void move_sideways(struct functions *functions, enum pane towards)
{
	struct grid *table = &functions->grids[PANE_TABLE];

	if (grid_row(table))
		grid_select(table, grid_row(table)->id);
	set_pane(functions, functions->pane == PANE_TABLE || functions->pane == towards
				    ? towards
				    : PANE_TABLE);
}

static bool act(void *state, struct ui_state *ui, const struct input *input)
{
	struct functions *functions = state;
	bool taken = true;

	switch (input->action) {
	case ACTION_LEFT:
	case ACTION_RIGHT:
		move_sideways(functions,
			      input->action == ACTION_LEFT ? PANE_CALLERS : PANE_CALLEES);
		break;
	case ACTION_MODE:
		group_by(functions, ui, (functions->key + 1) % (KEY_LINE + 1));
		break;
	case ACTION_BACK:
		taken = go_back(functions);
		break;
	default:
		taken = act_on_rows(functions, ui, input);
	}
	follow(functions, ui, false);
	return taken;
}

static void deinit(void *state)
{
	struct functions *functions = state;

	for (enum pane pane = 0; pane < PANES; pane++)
		grid_deinit(&functions->grids[pane]);
	call_tree_destroy(functions->calls);
	vec_free(&functions->visited);
}

const struct ui_view functions_view = {
	TAB_VIEW("Functions", SCOPE_FUNCTIONS, struct functions),
	.short_title = "Funcs",
	.about =
		"Self is the time in a function's own code, and Total adds all that it called. "
		"Trend is its own time across the window. Left and Right lead into its callers and "
		"callees, where Enter goes to one. [i] marks a function that was inlined. For waits, the wakers stand in place of the callees.",
};

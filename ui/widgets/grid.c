// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/grid.h"

#include <stdio.h>

#include "query/site.h"

/* How a row relates to the search. */
enum {
	MATCHES = 1 << 0,
	LEADS_TO_MATCH = 1 << 1,
	UNDER_MATCH = 1 << 2,
};

void grid_deinit(struct grid *grid)
{
	sheet_destroy(grid->sheet);
	vec_free(&grid->lines);
	map_deinit(&grid->opened);
}

const struct sheet_row *grid_row(const struct grid *grid)
{
	return grid->list.selected < grid->lines.count ? grid->lines.at[grid->list.selected].row
						       : NULL;
}

static bool row_matches(const struct sheet *sheet, const struct sheet_row *row,
			const struct search *search)
{
	for (size_t i = 0; i < sheet->columns.count; i++) {
		const struct sheet_column *column = &sheet->columns.at[i];

		if (column->type == CELL_TEXT && column_shows(column, COLUMN_SCREEN) &&
		    search_matches(search, row->cells[i].text))
			return true;
	}
	return false;
}

/* A mark for each row. The caller frees them. */
static uint8_t *mark_matches(const struct sheet *sheet, const struct search *search)
{
	uint8_t *marks = mem_alloc(sheet->rows.count + 1, 1);
	VEC(size_t) path = { 0 };

	for (size_t i = 0; i < sheet->rows.count; i++) {
		path.count = MIN(path.count, sheet->rows.at[i]->depth);
		if (path.count && marks[path.at[path.count - 1]] & (MATCHES | UNDER_MATCH))
			marks[i] = UNDER_MATCH;
		if (row_matches(sheet, sheet->rows.at[i], search))
			marks[i] |= MATCHES;
		for (size_t up = path.count; marks[i] == MATCHES && up && !marks[path.at[up - 1]];
		     up--)
			marks[path.at[up - 1]] = LEADS_TO_MATCH;
		vec_push(&path, i);
	}
	vec_free(&path);
	return marks;
}

static bool is_open(const struct grid *grid, const struct sheet_row *row, bool leads_to_match)
{
	uint64_t state = map_get(&grid->opened, row->id);

	return state ? state == ROW_STATE_OPEN : leads_to_match || row->flags & ROW_OPEN;
}

static bool find_selected(struct grid *grid)
{
	struct list *list = &grid->list;

	list->count = grid->lines.count;
	for (size_t i = 0; i < grid->lines.count; i++) {
		const struct grid_line *line = &grid->lines.at[i];

		if (grid->pinned ? line->row->id == grid->selected_id : line->matches) {
			list_jump(list, i);
			return true;
		}
	}
	list->selected = 0;
	return false;
}

static uint64_t search_id(const struct search *search)
{
	return search && search->text ? site_hash(search->text) : 0;
}

static void list_lines(struct grid *grid, const struct search *search)
{
	AUTO_FREE uint8_t *marks = search_id(search) ? mark_matches(grid->sheet, search) : NULL;
	uint32_t closed_at = UINT32_MAX;

	/* A new search starts on its first match. When one ends, the row that was found is kept. */
	if (search_id(search) && search_id(search) != grid->searched_for)
		grid->pinned = false;
	grid->searched_for = search_id(search);
	grid->lines.count = 0;
	grid->is_outline = false;
	for (size_t i = 0; i < grid->sheet->rows.count; i++) {
		const struct sheet_row *row = grid->sheet->rows.at[i];
		uint8_t mark = marks ? marks[i] : 0;

		grid->is_outline |= row->flags & ROW_PARENT;
		if (row->depth > closed_at || (marks && !mark))
			continue;

		bool open = row->flags & ROW_PARENT && is_open(grid, row, mark & LEADS_TO_MATCH);

		closed_at = open ? UINT32_MAX : row->depth;
		vec_push(&grid->lines, (struct grid_line){ row, open, mark & MATCHES });
	}
	if (find_selected(grid) && !grid->pinned)
		grid_select(grid, grid_row(grid)->id);
}

static void sort(struct grid *grid)
{
	int column = *grid->sort_key ? sheet_find_column(grid->sheet, grid->sort_key) : -1;

	if (column >= 0) {
		sheet_sort(grid->sheet, (size_t)column, grid->descending);
		return;
	}
	*grid->sort_key = '\0';
	column = grid->sheet->sorted_by;
	grid->descending = column >= 0 && grid->sheet->columns.at[column].type > CELL_ID;
}

static double greatest_bar(const struct sheet *sheet)
{
	double greatest = 1;

	for (size_t i = 0; i < sheet->columns.count; i++)
		for (size_t row = 0;
		     sheet->columns.at[i].flags & COLUMN_BAR && row < sheet->rows.count; row++)
			greatest = MAX(greatest, sheet->rows.at[row]->cells[i].number);
	return greatest;
}

void grid_set(struct grid *grid, struct sheet *sheet, const struct search *search)
{
	sheet_destroy(grid->sheet);
	grid->sheet = sheet;
	grid->full_bar = grid->scales_bars ? greatest_bar(sheet) : 100;
	sort(grid);
	list_lines(grid, search);
}

void grid_search(struct grid *grid, const struct search *search)
{
	if (grid->sheet && search_id(search) != grid->searched_for)
		list_lines(grid, search);
}

bool grid_select(struct grid *grid, uint64_t id)
{
	grid->pinned = true;
	grid->selected_id = id;
	return find_selected(grid);
}

void grid_point(const struct grid *grid, struct ui_state *ui)
{
	const struct sheet_row *row = grid_row(grid);

	ui_state_point(ui, row ? row->function : NULL, row ? row->module : NULL);
	ui->cursor.picked = row && grid->pinned && row->id == grid->selected_id;
}

static void sort_by(struct grid *grid, struct ui_state *ui, size_t index, bool reverse)
{
	const struct sheet_column *column = &grid->sheet->columns.at[index];

	snprintf(grid->sort_key, sizeof(grid->sort_key), "%s", column->key);
	grid->descending = reverse ? !grid->descending : column->type > CELL_ID;
	sort(grid);
	list_lines(grid, &ui->search);
}

static bool is_sortable(const struct grid *grid, const struct slot *slot)
{
	return slot->width && grid->sheet->columns.at[slot->column].type != CELL_TREND;
}

static void sort_by_next(struct grid *grid, struct ui_state *ui)
{
	const struct columns *columns = &grid->columns;
	size_t first = 0;

	while (first < columns->count &&
	       (int)columns->slots[first].column <= grid->sheet->sorted_by)
		first++;
	for (size_t i = 0; i < columns->count; i++) {
		const struct slot *slot = &columns->slots[(first + i) % columns->count];

		if (is_sortable(grid, slot) && slot->column < grid->sheet->columns.count) {
			sort_by(grid, ui, slot->column, false);
			return;
		}
	}
}

static bool sort_by_click(struct grid *grid, struct ui_state *ui, const struct press *press)
{
	if (!area_holds(&grid->titles, press->x, press->y))
		return false;
	for (size_t i = grid->columns.count; i--;) {
		const struct slot *slot = &grid->columns.slots[i];

		if (slot->x > press->x || slot->column >= grid->sheet->columns.count)
			continue;
		if (is_sortable(grid, slot))
			sort_by(grid, ui, slot->column,
				(int)slot->column == grid->sheet->sorted_by);
		break;
	}
	return true;
}

static bool act_on_order(struct grid *grid, struct ui_state *ui, const struct input *input)
{
	if (input->action == ACTION_SORT)
		sort_by_next(grid, ui);
	else if (input->action == ACTION_REVERSE && grid->sheet->sorted_by >= 0)
		sort_by(grid, ui, (size_t)grid->sheet->sorted_by, true);
	else
		return input->action == ACTION_CLICK && sort_by_click(grid, ui, &input->press);
	return true;
}

static void set_open(struct grid *grid, const struct sheet_row *row, bool open)
{
	if (row->flags & ROW_PARENT)
		map_put(&grid->opened, row->id, open ? ROW_STATE_OPEN : ROW_STATE_CLOSED);
}

static void set_all_open(struct grid *grid, const struct sheet_row *top, bool open)
{
	bool below = false;

	vec_for_each(row, &grid->sheet->rows) {
		below = *row == top || (below && (*row)->depth > top->depth);
		if (below)
			set_open(grid, *row, open);
	}
}

static void select_parent(struct grid *grid)
{
	size_t at = grid->list.selected;
	uint32_t depth = grid->lines.at[at].row->depth;

	while (depth && at && grid->lines.at[at].row->depth >= depth)
		at--;
	grid->list.selected = at;
}

static enum grid_outcome act_on_outline(struct grid *grid, enum action action)
{
	const struct grid_line *line = &grid->lines.at[grid->list.selected];

	if (action == ACTION_OPEN_ALL) {
		set_all_open(grid, line->row, !line->open);
		return GRID_FOLDED;
	}
	if (action != ACTION_LEFT && action != ACTION_RIGHT)
		return GRID_IGNORED;
	if (line->row->flags & ROW_PARENT && line->open == (action == ACTION_LEFT)) {
		set_open(grid, line->row, !line->open);
		return GRID_FOLDED;
	}
	if (action == ACTION_LEFT)
		select_parent(grid);
	else if (line->open && grid->list.selected + 1 < grid->lines.count)
		grid->list.selected++;
	return GRID_MOVED;
}

enum grid_outcome grid_act(struct grid *grid, struct ui_state *ui, const struct input *input)
{
	enum grid_outcome outcome;

	if (!grid_row(grid))
		return GRID_IGNORED;
	if (act_on_order(grid, ui, input))
		return GRID_MOVED;
	if (list_activates(&grid->list, input))
		outcome = GRID_ACTIVATED;
	else if (list_move(&grid->list, input))
		outcome = GRID_MOVED;
	else
		outcome = act_on_outline(grid, input->action);
	if (outcome == GRID_IGNORED)
		return outcome;
	grid->selected_id = grid_row(grid)->id;
	grid->pinned = input->action != ACTION_FIRST;
	if (outcome == GRID_FOLDED)
		list_lines(grid, &ui->search);
	return outcome;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* How a grid looks. */
#include "ui/widgets/grid.h"
#include "ui/widgets/name.h"

enum {
	MIN_NAME = 26,
	MARKER = 2,	 /* "▸ " */
	DEPTH_FIGURE = 4 /* columns for a row's depth, once indentation no longer tells it */
};

static int indent_of(const struct grid *grid, const struct sheet_row *row)
{
	return grid->is_outline ? MARKER + 2 * (int)MIN(row->depth, 200) : 0;
}

static enum style figure_style(const struct grid *grid, const struct sheet_column *column,
			       const struct cell *cell)
{
	if (!cell->set || column->type == CELL_ID)
		return STYLE_PLAIN;
	if (column->type == CELL_CHANGE || column->type == CELL_DURATION_CHANGE ||
	    column->type == CELL_SIZE_CHANGE)
		return cell->number > 0 ? STYLE_MORE : cell->number < 0 ? STYLE_LESS : STYLE_DIM;
	if (column->flags & COLUMN_BAR)
		return (grid->bars_are_loads ? theme_load : theme_heat)(cell->number / 100);
	if (column->type == CELL_PERCENT ? cell->number < 0.05 : !cell->count)
		return STYLE_DIM;
	return STYLE_PLAIN;
}

static enum style bar_style(const struct grid *grid, const struct cell *cell)
{
	if (grid->bars_are_loads)
		return theme_load(cell->number / 100);
	return cell->number < 10 ? STYLE_WARM : STYLE_HOT;
}

static enum style row_style(const struct sheet_row *row, enum style usual)
{
	if (row->flags & ROW_WARNING)
		return STYLE_WARNING;
	return row->flags & ROW_DIM ? STYLE_DIM : usual;
}

static void draw_trend(struct pen pen, const struct cell *cell, enum style style)
{
	int count = cell->set ? cell->level_count : 0, width = MIN(pen_room(&pen), count);

	for (int column = 0; column < width; column++) {
		int first = column * count / width, end = (column + 1) * count / width, sum = 0;

		for (int i = first; i < end; i++)
			sum += cell->levels[i];
		pen_level(&pen, style, (double)sum / (end - first) / UINT8_MAX);
	}
}

/* The levels of indentation that a cramped column has room for. */
static uint32_t most_levels(int width)
{
	return (uint32_t)MAX((width - DEPTH_FIGURE) / 3, 2);
}

static void draw_indent(const struct grid *grid, struct pen *pen, const struct grid_line *line)
{
	uint32_t depth = line->row->depth, most = most_levels(pen_room(pen));
	const char *marker = line->open ? "▾ " : "▸ ";

	if (grid->is_cramped) {
		pen_printf(pen, STYLE_DIM, "%*u ", DEPTH_FIGURE - 1, depth);
		pen_skip(pen, (int)MIN(sub_or_zero(depth, grid->least_depth), most));
	} else {
		for (uint32_t level = 0; level < depth && pen_room(pen); level++)
			pen_text(pen, STYLE_FAINT, "│ ");
	}
	pen_text(pen, STYLE_ACCENT, line->row->flags & ROW_PARENT ? marker : "  ");
}

static void draw_name(const struct grid *grid, struct pen pen, const struct grid_line *line,
		      const char *text)
{
	const struct sheet_row *row = line->row;
	bool inlined = row->flags & ROW_INLINED;
	enum style style = row_style(row, name_style(row->site_kind));

	if (grid->is_outline)
		draw_indent(grid, &pen, line);
	if (line->matches && grid->is_outline)
		style = STYLE_KEY;
	if (row->site_kind)
		name_draw(&pen, style, text, inlined ? 4 : 0);
	else
		pen_text(&pen, style, text);
	if (inlined)
		pen_text(&pen, STYLE_INLINED, " [i]");
}

static void draw_cell(const struct grid *grid, struct pen pen, const struct grid_line *line,
		      const struct slot *slot)
{
	const struct sheet_column *column = &grid->sheet->columns.at[slot->column];
	const struct sheet_row *row = line->row;
	const struct cell *cell = &row->cells[slot->column];
	struct short_text room;

	pen_skip(&pen, slot->x - pen.x);

	struct pen text = pen_take(&pen, slot->width);

	if (column->type == CELL_TREND)
		draw_trend(text, cell, row->flags & ROW_DIM ? STYLE_DIM : STYLE_ACCENT);
	else if (column->flags & COLUMN_NAME)
		draw_name(grid, text, line, cell_format(cell, column->type, &room));
	else if (column->type == CELL_TEXT)
		pen_text(&text, row_style(row, row->site_kind ? STYLE_DIM : STYLE_PLAIN),
			 cell_format(cell, column->type, &room));
	else
		pen_right(&text, slot->width, row_style(row, figure_style(grid, column, cell)),
			  cell_format(cell, column->type, &room));
	pen_skip(&pen, slot->width > 0);
	if (slot->bar && cell->set)
		(grid->thin_bars ? pen_thin_bar : pen_bar)(&pen, slot->bar,
							   row_style(row, bar_style(grid, cell)),
							   cell->number / grid->full_bar);
}

static void draw_titles(const struct grid *grid)
{
	for (size_t i = 0; i < grid->columns.count; i++) {
		const struct slot *slot = &grid->columns.slots[i];
		const struct sheet_column *column = &grid->sheet->columns.at[slot->column];
		bool sorted = (int)slot->column == grid->sheet->sorted_by;
		struct pen pen = area_pen(grid->titles, 0);

		pen_skip(&pen, slot->x - pen.x);

		struct pen cell = pen_take(&pen, slot->width);
		bool is_figure = column->type != CELL_TEXT && column->type != CELL_TREND;

		if (is_figure && !(column->flags & COLUMN_NAME))
			pen_skip(&cell, slot->width - draw_width(pen.theme, column->title));
		pen_text(&cell, sorted ? STYLE_BOLD : STYLE_HEADING, column->title);
		pen.x = cell.x;
		if (sorted && slot->width)
			pen_text(&pen, STYLE_ACCENT, grid->descending ? "▼" : "▲");
	}
}

/* Where indentation would crowd out the names, it shrinks and slides, and figures give the depth.
 */
static void follow_depth(struct grid *grid)
{
	uint32_t depth = grid_row(grid)->depth, shallowest = depth, deepest = depth;

	for (size_t i = grid->list.top; i < list_end(&grid->list); i++) {
		shallowest = MIN(shallowest, grid->lines.at[i].row->depth);
		deepest = MAX(deepest, grid->lines.at[i].row->depth);
	}
	for (size_t i = 0; i < grid->columns.count; i++) {
		const struct slot *slot = &grid->columns.slots[i];

		if (!(grid->sheet->columns.at[slot->column].flags & COLUMN_NAME))
			continue;
		grid->is_cramped = slot->width < grid->columns.wanted[slot->column] &&
				   deepest > (uint32_t)MAX(slot->width - MIN_NAME, 6) / 2;
		grid->least_depth = MAX(
			shallowest, (uint32_t)sub_or_zero(depth, most_levels(slot->width) * 2 / 3));
		break;
	}
}

/* Fits the columns to the rows that would show in the area. */
static void place_columns(struct grid *grid, const struct ui_state *ui, struct area area)
{
	size_t end = MIN(grid->list.top + (size_t)area.height, grid->lines.count);
	columns_begin(&grid->columns, grid->sheet, area.theme);
	for (size_t i = grid->list.top; i < end; i++)
		columns_measure(&grid->columns, grid->sheet, grid->lines.at[i].row,
				indent_of(grid, grid->lines.at[i].row), area.theme);
	area_take_left(&area, 1);
	columns_place(&grid->columns, grid->sheet, area_take_left(&area, area.width - 1),
		      ui->amounts);
}

bool grid_is_cut(struct grid *grid, const struct ui_state *ui, struct area area)
{
	if (!grid_row(grid))
		return false;
	place_columns(grid, ui, area);
	return grid->columns.is_cut;
}

static void explain_empty(const struct grid *grid, const struct ui_state *ui, struct area area)
{
	AUTO_FREE char *unmatched = NULL;
	struct pen pen = area_pen(area, 0);

	if (grid->sheet->rows.count)
		unmatched = mem_printf("No row matches \"%s\". Esc shows them all again.",
				       ui->search.text ?: "");
	if (grid->bare)
		pen_printf(&pen, STYLE_DIM, "   %s", grid->sheet->empty ?: "");
	else
		area_explain(area, unmatched ?: grid->sheet->empty ?: "");
}

void grid_draw(struct grid *grid, const struct ui_state *ui, struct area area)
{
	if (!grid->sheet)
		return;
	if (!grid->lines.count) {
		explain_empty(grid, ui, area);
		return;
	}
	grid->titles = area_take_top(&area, grid->bare ? 0 : 1);
	list_place(&grid->list, grid->lines.count, area);
	place_columns(grid, ui, area);
	follow_depth(grid);
	draw_titles(grid);
	for (size_t i = grid->list.top; i < list_end(&grid->list); i++) {
		struct pen pen = list_pen(&grid->list, i), cursor = pen;

		if (i == grid->list.selected && !grid->unfocused)
			pen_select(&pen);
		else if (i == grid->list.selected && !grid->bare)
			pen_text(&cursor, STYLE_KEY, "►");
		for (size_t slot = 0; slot < grid->columns.count; slot++)
			draw_cell(grid, pen, &grid->lines.at[i], &grid->columns.slots[slot]);
	}
	list_draw_scrollbar(&grid->list);
}

void grid_draw_notes(const struct grid *grid, struct area *area)
{
	struct area measure = { .theme = area->theme, .width = area->width - 2 };
	struct buffer text = { 0 };

	if (!grid->sheet || !grid->sheet->notes.count)
		return;
	vec_for_each(note, &grid->sheet->notes)
		buffer_printf(&text, "%s\n", *note);

	int rows = area_paragraph(measure, STYLE_DIM, buffer_text(&text));
	/* Under a short table they follow after one blank line. */
	int unused = area->height - 2 - (int)MIN(grid->lines.count, (size_t)area->height);
	int most = MAX(area->height / 4, unused);
	struct area notes = area_take_bottom(
		area, grid->lines.count && unused >= rows ? unused : MIN(rows, most));

	area_take_left(&notes, 1);
	area_paragraph(area_take_left(&notes, measure.width), STYLE_DIM, buffer_text(&text));
	vec_free(&text);
}

/* A cell of the selected row that was cut or left out; or NULL. */
static const char *unseen_text(const struct grid *grid, const struct ui_state *ui, size_t index,
			       struct short_text *room)
{
	const struct sheet_row *row = grid_row(grid);
	const struct sheet_column *column = &grid->sheet->columns.at[index];
	const struct slot *slot = columns_slot(&grid->columns, index);

	if (!column_shows(column, COLUMN_SCREEN) || column->type == CELL_TREND ||
	    !columns_suits(column, ui->amounts))
		return NULL;

	const char *text = cell_format(&row->cells[index], column->type, room);
	int width = draw_width(grid->list.area.theme, text) +
		    (column->flags & COLUMN_NAME ? indent_of(grid, row) : 0);

	return *text && (!slot || slot->width < width) ? text : NULL;
}

void grid_draw_details(const struct grid *grid, const struct ui_state *ui, struct area area)
{
	area_take_left(&area, 1);
	area = area_take_left(&area, area.width - 1);

	struct pen rule = area_pen(area_take_top(&area, 1), 0), pen = area_pen(area, 0);

	for (size_t i = 0; i < grid->sheet->columns.count; i++) {
		const char *title = grid->sheet->columns.at[i].title;
		struct short_text room;
		const char *text = unseen_text(grid, ui, i, &room);

		if (!text)
			continue;
		pen_repeat(&rule, pen_room(&rule), STYLE_FAINT, "─");
		if (pen.x > area.x &&
		    draw_width(pen.theme, title) + 1 + draw_width(pen.theme, text) >
			    pen_room(&pen)) {
			area_take_top(&area, 1);
			pen = area_pen(area, 0);
		}
		pen_printf(&pen, STYLE_HEADING, "%s%s", title, *title ? " " : "");
		if (draw_width(pen.theme, text) <= pen_room(&pen)) {
			pen_text(&pen, STYLE_PLAIN, text);
			pen_skip(&pen, 3);
			continue;
		}

		struct area rest = area;

		area_take_left(&rest, pen.x - area.x);
		area_take_top(&area, area_paragraph(rest, STYLE_PLAIN, text));
		pen = area_pen(area, 0);
	}
}

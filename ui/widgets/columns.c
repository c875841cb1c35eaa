// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/columns.h"

#include "base/map.h"
#include "query/site.h"

enum {
	MIN_NAME = 24,
	MIN_TEXT = 12,
	MIN_TREND = 8,
	MIN_BAR = 5,
	SQUEEZED = 8,
	INLINED_MARK = 4,
};

static size_t column_count(const struct sheet *sheet)
{
	return MIN(sheet->columns.count, COLUMNS_MAX);
}

void columns_begin(struct columns *columns, const struct sheet *sheet, const struct theme *theme)
{
	uint64_t id = 0;

	vec_for_each(column, &sheet->columns)
		id = map_mix(id, site_hash(column->title));
	if (id == columns->measured_for)
		return;
	columns->measured_for = id;
	for (size_t i = 0; i < column_count(sheet); i++) {
		const struct sheet_column *column = &sheet->columns.at[i];

		columns->wanted[i] = MAX(draw_width(theme, column->title),
					 column->type == CELL_PERCENT ? (int)strlen("100.0%") : 1);
	}
}

void columns_measure(struct columns *columns, const struct sheet *sheet,
		     const struct sheet_row *row, int indent, const struct theme *theme)
{
	for (size_t i = 0; i < column_count(sheet); i++) {
		const struct sheet_column *column = &sheet->columns.at[i];
		const struct cell *cell = &row->cells[i];
		struct short_text room;

		if (!column_shows(column, COLUMN_SCREEN))
			continue;

		int width = column->type == CELL_TREND
				    ? cell->level_count
				    : draw_width(theme, cell_format(cell, column->type, &room));

		if (column->flags & COLUMN_NAME)
			width += indent + (row->flags & ROW_INLINED ? INLINED_MARK : 0);
		columns->wanted[i] = MAX(columns->wanted[i], width);
	}
}

bool columns_suits(const struct sheet_column *column, bool amounts)
{
	return !(column->flags & (amounts ? COLUMN_SHARE : COLUMN_AMOUNT));
}

static int least_width(const struct sheet_column *column, int wanted)
{
	if (column->type == CELL_TREND)
		return MIN(wanted, MIN_TREND);
	if (column->type == CELL_TEXT)
		return MIN(wanted, column->flags & COLUMN_NAME ? MIN_NAME : MIN_TEXT);
	return wanted;
}

static int slot_width(const struct slot *slot)
{
	return slot->width + slot->bar + (slot->width && slot->bar);
}

static int used_width(const struct columns *columns)
{
	int width = -COLUMNS_GAP;

	for (size_t i = 0; i < columns->count; i++)
		width += slot_width(&columns->slots[i]) + COLUMNS_GAP;
	return width;
}

/* 0 wide if the column has nothing to show. */
static struct slot least_slot(const struct columns *columns, const struct sheet *sheet,
			      size_t index, bool amounts)
{
	const struct sheet_column *column = &sheet->columns.at[index];
	struct slot slot = { .column = index };

	if (!column_shows(column, COLUMN_SCREEN))
		return slot;
	slot.bar = column->flags & COLUMN_BAR ? MIN_BAR : 0;
	if (columns_suits(column, amounts))
		slot.width = least_width(column, columns->wanted[index]);
	return slot;
}

static int compare_spare(const void *a, const void *b, void *context)
{
	const struct sheet *sheet = context;
	size_t i = ((const struct slot *)a)->column, j = ((const struct slot *)b)->column;

	return COMPARE(sheet->columns.at[i].spare, sheet->columns.at[j].spare) ?: COMPARE(i, j);
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct slot *)a)->column, ((const struct slot *)b)->column);
}

/* Takes each column that still fits, the most important first. */
static void choose(struct columns *columns, const struct sheet *sheet, int width, bool amounts)
{
	struct slot all[COLUMNS_MAX];

	for (size_t i = 0; i < column_count(sheet); i++)
		all[i] = least_slot(columns, sheet, i, amounts);
	qsort_r(all, column_count(sheet), sizeof(*all), compare_spare, (void *)sheet);
	columns->count = 0;
	columns->is_cut = false;
	for (size_t i = 0; i < column_count(sheet); i++) {
		bool fits = used_width(columns) + COLUMNS_GAP + slot_width(&all[i]) <= width;

		if (slot_width(&all[i]) && (fits || !sheet->columns.at[all[i].column].spare))
			columns->slots[columns->count++] = all[i];
		else if (slot_width(&all[i]) && sheet->columns.at[all[i].column].type != CELL_TREND)
			columns->is_cut = true;
	}
	qsort(columns->slots, columns->count, sizeof(*columns->slots), compare_places);
}

/* The last resort, when even the columns that always stay are too wide. */
static void squeeze(struct columns *columns, const struct sheet *sheet, int width)
{
	for (size_t i = 0; i < columns->count && used_width(columns) > width; i++)
		columns->slots[i].bar = 0;
	for (size_t i = columns->count; i-- && used_width(columns) > width;) {
		struct slot *slot = &columns->slots[i];

		if (sheet->columns.at[slot->column].type == CELL_TEXT && slot->width > SQUEEZED)
			slot->width = MAX(SQUEEZED, slot->width - (used_width(columns) - width));
	}
}

/* Shares out the remaining width a cell at a time. Names grow fastest, and bars stay short. */
static void grow(struct columns *columns, const struct sheet *sheet, int width)
{
	int left = width - used_width(columns), most_bar = CLAMP(width / 9, MIN_BAR, 20);

	for (int before = 0; left > 0 && left != before;) {
		before = left;
		for (size_t i = 0; i < columns->count; i++) {
			struct slot *slot = &columns->slots[i];
			int step = sheet->columns.at[slot->column].flags & COLUMN_NAME ? 4 : 1;
			int more = slot->width ? columns->wanted[slot->column] - slot->width : 0;

			more = CLAMP(more, 0, MIN(step, left));
			slot->width += more;
			left -= more;
			if (slot->bar && slot->bar < most_bar && left > 0) {
				slot->bar++;
				left--;
			}
		}
	}
}

void columns_place(struct columns *columns, const struct sheet *sheet, struct area area,
		   bool amounts)
{
	int x = area.x;

	choose(columns, sheet, area.width, amounts);
	squeeze(columns, sheet, area.width);
	grow(columns, sheet, area.width);
	for (size_t i = 0; i < columns->count; i++) {
		struct slot *slot = &columns->slots[i];

		slot->x = x;
		x += slot_width(slot) + COLUMNS_GAP;
		if (sheet->columns.at[slot->column].type == CELL_TEXT)
			columns->is_cut |= slot->width < columns->wanted[slot->column];
	}
}

const struct slot *columns_slot(const struct columns *columns, size_t column)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->slots[i].column == column)
			return &columns->slots[i];
	return NULL;
}

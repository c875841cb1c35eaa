// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/layout.h"

#include "base/map.h"
#include "query/site.h"

enum {
	LEAST_NAME = 24,
	LEAST_TEXT = 12,
	LEAST_TREND = 8,
	LEAST_BAR = 5,
	SQUEEZED = 8,
	INLINED_MARK = 4,
};

static size_t column_count(const struct sheet *sheet)
{
	return MIN(sheet->columns.count, LAYOUT_COLUMNS);
}

void layout_begin(struct layout *layout, const struct sheet *sheet, const struct theme *theme)
{
	uint64_t id = 0;

	vec_for_each(column, &sheet->columns)
		id = map_mix(id, site_hash(column->title));
	if (id == layout->measured_for)
		return;
	layout->measured_for = id;
	for (size_t i = 0; i < column_count(sheet); i++) {
		const struct sheet_column *column = &sheet->columns.at[i];

		layout->wanted[i] = MAX(draw_width(theme, column->title),
					column->type == CELL_PERCENT ? (int)strlen("100.0%") : 1);
	}
}

void layout_measure(struct layout *layout, const struct sheet *sheet, const struct sheet_row *row,
		    int indent, const struct theme *theme)
{
	for (size_t i = 0; i < column_count(sheet); i++) {
		const struct sheet_column *column = &sheet->columns.at[i];
		const struct cell *cell = &row->cells[i];
		struct short_text room;

		if (!column_shows(column, COLUMN_SCREEN))
			continue;

		int width = column->type == CELL_TREND ?
				    cell->level_count :
				    draw_width(theme, cell_format(cell, column->type, &room));

		if (column->flags & COLUMN_NAME)
			width += indent + (row->flags & ROW_INLINED ? INLINED_MARK : 0);
		layout->wanted[i] = MAX(layout->wanted[i], width);
	}
}

bool layout_suits(const struct sheet_column *column, bool amounts)
{
	return !(column->flags & (amounts ? COLUMN_SHARE : COLUMN_AMOUNT));
}

static int least_width(const struct sheet_column *column, int wanted)
{
	if (column->type == CELL_TREND)
		return MIN(wanted, LEAST_TREND);
	if (column->type == CELL_TEXT)
		return MIN(wanted, column->flags & COLUMN_NAME ? LEAST_NAME : LEAST_TEXT);
	return wanted;
}

static int slot_width(const struct slot *slot)
{
	return slot->width + slot->bar + (slot->width && slot->bar);
}

static int used_width(const struct layout *layout)
{
	int width = -LAYOUT_GAP;

	for (size_t i = 0; i < layout->count; i++)
		width += slot_width(&layout->slots[i]) + LAYOUT_GAP;
	return width;
}

static void choose(struct layout *layout, const struct sheet *sheet, bool amounts)
{
	layout->count = 0;
	for (size_t i = 0; i < column_count(sheet); i++) {
		const struct sheet_column *column = &sheet->columns.at[i];
		struct slot slot = { .column = i, .bar = column->flags & COLUMN_BAR ? LEAST_BAR : 0 };

		if (layout_suits(column, amounts))
			slot.width = least_width(column, layout->wanted[i]);
		if (column_shows(column, COLUMN_SCREEN) && slot_width(&slot))
			layout->slots[layout->count++] = slot;
	}
}

static bool drop_column(struct layout *layout, const struct sheet *sheet)
{
	size_t worst = 0;
	unsigned spare = 0;

	for (size_t i = 0; i < layout->count; i++) {
		if (sheet->columns.at[layout->slots[i].column].spare >= spare) {
			spare = sheet->columns.at[layout->slots[i].column].spare;
			worst = i;
		}
	}
	if (!spare)
		return false;
	layout->count--;
	memmove(layout->slots + worst, layout->slots + worst + 1,
		(layout->count - worst) * sizeof(*layout->slots));
	return true;
}

/* The last resort, when even the columns that always stay are too wide. */
static void squeeze(struct layout *layout, const struct sheet *sheet, int width)
{
	for (size_t i = 0; i < layout->count && used_width(layout) > width; i++)
		layout->slots[i].bar = 0;
	for (size_t i = layout->count; i-- && used_width(layout) > width;) {
		struct slot *slot = &layout->slots[i];

		if (sheet->columns.at[slot->column].type == CELL_TEXT && slot->width > SQUEEZED)
			slot->width = MAX(SQUEEZED, slot->width - (used_width(layout) - width));
	}
}

/* Deals out what is left a cell at a time. Names get theirs fastest, and bars stay modest. */
static void grow(struct layout *layout, const struct sheet *sheet, int width)
{
	int left = width - used_width(layout), most_bar = CLAMP(width / 9, LEAST_BAR, 20);

	for (int before = 0; left > 0 && left != before;) {
		before = left;
		for (size_t i = 0; i < layout->count; i++) {
			struct slot *slot = &layout->slots[i];
			int step = sheet->columns.at[slot->column].flags & COLUMN_NAME ? 4 : 1;
			int more = slot->width ? layout->wanted[slot->column] - slot->width : 0;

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

void layout_place(struct layout *layout, const struct sheet *sheet, struct area area, bool amounts)
{
	int x = area.x;

	choose(layout, sheet, amounts);
	while (used_width(layout) > area.width && drop_column(layout, sheet))
		;
	squeeze(layout, sheet, area.width);
	grow(layout, sheet, area.width);
	for (size_t i = 0; i < layout->count; i++) {
		layout->slots[i].x = x;
		x += slot_width(&layout->slots[i]) + LAYOUT_GAP;
	}
}

const struct slot *layout_slot(const struct layout *layout, size_t column)
{
	for (size_t i = 0; i < layout->count; i++)
		if (layout->slots[i].column == column)
			return &layout->slots[i];
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/strip.h"

void strip_spread(uint64_t *steps, size_t count, struct window window, struct window reading,
		  uint64_t amount)
{
	uint64_t length = window.to - window.from;

	for (size_t step = strip_step(window, reading.from, count); amount && step < count;
	     step++) {
		uint64_t from = window.from + mul_div(length, step, count);
		uint64_t to = window.from + mul_div(length, step + 1, count);

		if (from >= reading.to)
			break;
		steps[step] +=
			mul_div(amount, sub_or_zero(MIN(to, reading.to), MAX(from, reading.from)),
				reading.to - reading.from);
	}
}

static bool strip_column_is_empty(const struct sheet *sheet, size_t column)
{
	vec_for_each(row, &sheet->rows) {
		const struct cell *cell = &(*row)->cells[column];

		if (cell->text ? *cell->text : cell->set)
			return false;
	}
	return true;
}

void strip_empty_columns(struct sheet *sheet)
{
	for (size_t i = 0; sheet->rows.count && i < sheet->columns.count; i++) {
		struct sheet_column *column = &sheet->columns.at[i];

		if (column->type != CELL_TREND && column_shows(column, COLUMN_DATA) &&
		    strip_column_is_empty(sheet, i))
			column->flags = COLUMN_DATA;
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"

struct sheet *sheet_create(const struct sheet_column *columns, size_t count)
{
	struct sheet *sheet = mem_new(struct sheet);

	sheet->sorted_by = -1;
	for (size_t i = 0; i < count; i++)
		sheet_add_column(sheet, columns[i]);
	return sheet;
}

void sheet_destroy(struct sheet *sheet)
{
	if (!sheet)
		return;
	vec_free(&sheet->columns);
	vec_free(&sheet->rows);
	vec_free(&sheet->notes);
	arena_deinit(&sheet->arena);
	free(sheet);
}

static const char *sheet_keep(struct sheet *sheet, const char *text)
{
	return text ? arena_strdup(&sheet->arena, text) : NULL;
}

size_t sheet_add_column(struct sheet *sheet, struct sheet_column column)
{
	column.key = sheet_keep(sheet, column.key ? column.key : "");
	column.title = sheet_keep(sheet, column.title ? column.title : "");
	vec_push(&sheet->columns, column);
	return sheet->columns.count - 1;
}

struct sheet_row *sheet_add_row(struct sheet *sheet, uint64_t id, uint32_t depth)
{
	size_t size = sizeof(struct sheet_row) + sheet->columns.count * sizeof(struct cell);
	struct sheet_row *row = memset(arena_alloc(&sheet->arena, size), 0, size);

	row->id = id;
	row->depth = depth;
	if (sheet->rows.count && sheet->rows.at[sheet->rows.count - 1]->depth < depth)
		sheet->rows.at[sheet->rows.count - 1]->flags |= ROW_PARENT;
	vec_push(&sheet->rows, row);
	return row;
}

static PRINTF(2, 0) const char *sheet_vprintf(struct sheet *sheet, const char *format, va_list args)
{
	va_list again;

	va_copy(again, args);

	int length = vsnprintf(NULL, 0, format, again);
	size_t size = (size_t)MAX(length, 0) + 1;
	char *text = arena_alloc(&sheet->arena, size);

	va_end(again);
	vsnprintf(text, size, format, args);
	return text;
}

const char *sheet_printf(struct sheet *sheet, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = sheet_vprintf(sheet, format, args);

	va_end(args);
	return text;
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vec_push(&sheet->notes, sheet_vprintf(sheet, format, args));
	va_end(args);
}

void sheet_set_narrowing(struct sheet *sheet, struct sheet_row *row, struct narrowing narrowing)
{
	narrowing.value = sheet_keep(sheet, narrowing.value);
	narrowing.label = sheet_keep(sheet, narrowing.label);
	row->narrowing = narrowing;
}

void sheet_set_site(struct sheet *sheet, struct sheet_row *row, const struct site *site)
{
	row->site_kind = site->kind;
	if (!site->plain_length)
		return;
	row->function = sheet_keep(sheet, site->function);
	row->module = sheet_keep(sheet, site->module);
	row->flags |= site->inlined ? ROW_INLINED : 0;
}

int sheet_find_column(const struct sheet *sheet, const char *key)
{
	for (size_t i = 0; i < sheet->columns.count; i++)
		if (!strcmp(sheet->columns.at[i].key, key))
			return (int)i;
	return -1;
}

static bool sheet_column_is_empty(const struct sheet *sheet, size_t column)
{
	vec_for_each(row, &sheet->rows) {
		const struct cell *cell = &(*row)->cells[column];

		if (cell->text ? *cell->text : cell->set)
			return false;
	}
	return true;
}

void sheet_hide_empty_columns(struct sheet *sheet)
{
	for (size_t i = 0; sheet->rows.count && i < sheet->columns.count; i++) {
		struct sheet_column *column = &sheet->columns.at[i];

		if (column->type == CELL_TREND || !sheet_column_is_empty(sheet, i))
			continue;
		column->flags = column_shows(column, COLUMN_DATA)
					? COLUMN_DATA | (column->flags & COLUMN_AFTER_DEPTH)
					: COLUMN_HIDDEN;
	}
}

static int cell_compare(const struct cell *a, const struct cell *b, enum cell_type type)
{
	switch (type) {
	case CELL_TEXT:
		return strverscmp(a->text, b->text);
	case CELL_TREND:
		return 0;
	case CELL_ID:
	case CELL_COUNT:
	case CELL_DURATION:
	case CELL_SIZE:
	case CELL_MOMENT:
		return COMPARE(a->count, b->count);
	default:
		return COMPARE(a->number, b->number);
	}
}

/* A row in an outline. Places count from 1; place 0 is the parent of the top rows. */
struct place {
	struct sheet_row *row;
	size_t parent, child, sibling;
};

struct ordering {
	const struct place *places;
	size_t column;
	enum cell_type type;
	int direction;
};

static int sheet_compare_places(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	size_t i = *(const size_t *)left, j = *(const size_t *)right;
	const struct sheet_row *a = ordering->places[i].row, *b = ordering->places[j].row;
	const struct cell *x = &a->cells[ordering->column], *y = &b->cells[ordering->column];
	int order = COMPARE(a->flags & ROW_LAST, b->flags & ROW_LAST);

	if (!order)
		order = COMPARE(y->set, x->set);
	if (!order && x->set)
		order = ordering->direction * cell_compare(x, y, ordering->type);
	return order ? order : COMPARE(i, j);
}

void sheet_sort(struct sheet *sheet, size_t column, bool descending)
{
	size_t count = sheet->rows.count;
	AUTO_FREE struct place *places = mem_alloc(count + 1, sizeof(*places));
	AUTO_FREE size_t *order = mem_alloc(count + 1, sizeof(*order));
	struct ordering ordering = { places, column, sheet->columns.at[column].type,
				     descending ? -1 : 1 };

	for (size_t at = 1; at <= count; at++) {
		struct sheet_row *row = sheet->rows.at[at - 1];
		size_t parent = at - 1;

		while (parent && places[parent].row->depth >= row->depth)
			parent = places[parent].parent;
		places[at] = (struct place){ .row = row, .parent = parent };
		order[at - 1] = at;
	}
	qsort_r(order, count, sizeof(*order), sheet_compare_places, &ordering);
	for (size_t i = count; i--;) {
		struct place *place = &places[order[i]];

		place->sibling = places[place->parent].child;
		places[place->parent].child = order[i];
	}
	for (size_t i = 0, at = 0; i < count; i++) {
		if (places[at].child) {
			at = places[at].child;
		} else {
			while (at && !places[at].sibling)
				at = places[at].parent;
			at = places[at].sibling;
		}
		sheet->rows.at[i] = places[at].row;
	}
	sheet->sorted_by = (int)column;
}

struct cell cell_text(struct sheet *sheet, const char *text)
{
	return (struct cell){ .text = sheet_keep(sheet, text), .set = text != NULL };
}

struct cell cell_trend(struct sheet *sheet, const uint64_t *values, size_t count, uint64_t full)
{
	uint8_t *levels = arena_alloc(&sheet->arena, count + 1);
	uint64_t greatest = 0;

	for (size_t i = 0; i < count; i++)
		greatest = MAX(greatest, values[i]);
	for (size_t i = 0; i < count; i++) {
		uint64_t level =
			values[i] ? mul_div(values[i], UINT8_MAX, full ? full : greatest) : 0;

		levels[i] = (uint8_t)CLAMP(level, (uint64_t)(values[i] != 0), UINT8_MAX);
	}
	return (struct cell){ .levels = levels, .level_count = (uint16_t)count, .set = true };
}

static struct short_text cell_format_number(double number)
{
	struct short_text out;

	if (fabs(number) >= 999.5 && fabs(number) < 1e18) {
		snprintf(out.text, sizeof(out.text), "%s%.30s", number < 0 ? "-" : "",
			 text_count((uint64_t)(fabs(number) + 0.5)).text);
		return out;
	}
	snprintf(out.text, sizeof(out.text),
		 fabs(number) < 100 && fabs(number) >= 0.1 ? "%#.3g" : "%.3g", number);
	return out;
}

static struct short_text cell_format_value(const struct cell *cell, enum cell_type type)
{
	struct short_text out = { "" };

	switch (type) {
	case CELL_COUNT:
		return text_count(cell->count);
	case CELL_DURATION:
		return text_duration(cell->count);
	case CELL_SIZE:
		return text_size(cell->count);
	case CELL_NUMBER:
		return cell_format_number(cell->number);
	case CELL_ID:
		snprintf(out.text, sizeof(out.text), "%" PRIu64, cell->count);
		break;
	case CELL_PERCENT: /* 100.0% is all */
		snprintf(out.text, sizeof(out.text), "%.1f%%",
			 cell->number > 99.9 && cell->number < 100 - 1e-9 ? 99.9 : cell->number);
		break;
	case CELL_CHANGE:
		snprintf(out.text, sizeof(out.text),
			 fabs(cell->number) < 0.05 ? "0.0%%" : "%+.1f%%", cell->number);
		break;
	case CELL_MOMENT:
		snprintf(out.text, sizeof(out.text), "%.6f s", (double)cell->count / SEC);
		break;
	case CELL_DURATION_CHANGE:
	case CELL_SIZE_CHANGE:
		snprintf(out.text, sizeof(out.text), "%s%.24s",
			 cell->number >= 1    ? "+"
			 : cell->number <= -1 ? "-"
					      : "",
			 (type == CELL_SIZE_CHANGE ? text_size : text_duration)(
				 (uint64_t)MIN(fabs(cell->number), 1e19))
				 .text);
		break;
	default:
		break;
	}
	return out;
}

enum cell_type cell_type_of(enum event_unit unit)
{
	static const enum cell_type types[] = { [UNIT_COUNT] = CELL_COUNT,
						[UNIT_NANOSECONDS] = CELL_DURATION,
						[UNIT_BYTES] = CELL_SIZE };

	return types[unit];
}

struct short_text unit_text(enum event_unit unit, uint64_t weight)
{
	return cell_format_value(&(struct cell){ .count = weight }, cell_type_of(unit));
}

const char *cell_format(const struct cell *cell, enum cell_type type, struct short_text *room)
{
	if (!cell->set || type == CELL_TEXT)
		return cell->text ? cell->text : "";
	snprintf(room->text, sizeof(room->text), "%s%.29s",
		 cell->at_least	  ? ">="
		 : cell->estimate ? "~"
				  : "",
		 cell_format_value(cell, type).text);
	return room->text;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes sheets as text, CSV and JSON. */
#include "report/table.h"

#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/shorten.h"

#define JSON_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

enum {
	INDENT_DEPTH_MAX = 48, /* deeper rows show their depth as a number */
	SHORTENED_WIDTH_MIN = 20,
	PADDED_WIDTH_MAX = 60 /* one very long name does not push every row's next column out */
};

/* How many of the sheet's rows it takes to show `limit` of them. */
static size_t table_row_count(const struct sheet *sheet, size_t limit, unsigned left_out)
{
	size_t count = 0;

	for (size_t shown = 0; count < sheet->rows.count && (!limit || shown < limit); count++)
		shown += !(sheet->rows.at[count]->flags & left_out);
	return count;
}

/* Of printable text, in a terminal's cells. */
static size_t table_width(const char *text)
{
	size_t width = 0;

	for (size_t left = strlen(text), size; left; text += size, left -= size) {
		wchar_t c = (unsigned char)*text;

		size = c < 0x80 ? 1 : mbrtowc(&c, text, left, &(mbstate_t){ 0 });
		if (size > left) {
			size = 1;
			width += (*text & 0xc0) != 0x80;
		} else {
			width += c < 0x80 ? 1 : (size_t)MAX(wcwidth(c), 0);
		}
	}
	return width;
}

/* With no row, the column's title. A function's name is shortened to `room`, unless that is 0. The
 * caller frees it. */
static char *table_cell_text(const struct sheet *sheet, const struct sheet_row *row, size_t index,
			     size_t room)
{
	const struct sheet_column *column = &sheet->columns.at[index];
	struct short_text formatted;

	if (!row)
		return text_printable(column->title);

	char *text = text_printable(cell_format(&row->cells[index], column->type, &formatted));

	if (!(column->flags & COLUMN_NAME))
		return text;

	const char *suffix = row->flags & ROW_INLINED ? " (inlined)" : "";
	struct buffer named = { 0 };

	buffer_printf(&named, "%*s", 2 * (int)MIN(row->depth, INDENT_DEPTH_MAX), "");
	if (row->depth > INDENT_DEPTH_MAX)
		buffer_printf(&named, "[%" PRIu32 "] ", row->depth);

	size_t width = MAX(sub_or_zero(room, named.count + strlen(suffix)), SHORTENED_WIDTH_MIN);
	AUTO_FREE char *shortened = room && row->function ? name_shorten(text, (int)width) : NULL;

	buffer_printf(&named, "%s%s", shortened ? shortened : text, suffix);
	free(text);
	return buffer_text(&named);
}

/* The width of the terminal that is written to, or 0: a file or a pipe gets whole names. */
static size_t table_terminal_width(FILE *out)
{
	struct winsize size;

	return ioctl(fileno(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

static void table_write_line(FILE *out, const struct sheet *sheet, const struct sheet_row *row,
			     const size_t *widths, size_t room)
{
	size_t spaces = 0; /* which are written only if text follows */

	for (size_t i = 0; i < sheet->columns.count; i++) {
		if (!column_shows(&sheet->columns.at[i], COLUMN_TEXT))
			continue;

		AUTO_FREE char *text = table_cell_text(sheet, row, i, room);
		size_t padding = sub_or_zero(widths[i], table_width(text));
		bool left = sheet->columns.at[i].type == CELL_TEXT;

		spaces += left ? 0 : padding;
		if (*text) {
			fprintf(out, "%*s%s", (int)spaces, "", text);
			spaces = 0;
		}
		spaces += 2 + (left ? padding : 0);
		if (room)
			room = MAX(sub_or_zero(room, table_width(text) + padding + 2), 1);
	}
	fputc('\n', out);
}

static void table_measure(const struct sheet *sheet, const struct sheet_row *row, size_t *widths)
{
	for (size_t i = 0; i < sheet->columns.count; i++) {
		if (!column_shows(&sheet->columns.at[i], COLUMN_TEXT))
			continue;

		AUTO_FREE char *text = table_cell_text(sheet, row, i, 0);
		size_t width = table_width(text);

		widths[i] = MAX(widths[i], MIN(width, PADDED_WIDTH_MAX));
	}
}

static void table_write_sentence(FILE *out, const char *sentence)
{
	AUTO_FREE char *text = text_printable(sentence);

	fprintf(out, "%s\n", text);
}

void table_write_text(FILE *out, const struct sheet *sheet, size_t limit)
{
	AUTO_FREE size_t *widths = mem_alloc(sheet->columns.count + 1, sizeof(*widths));
	size_t count = table_row_count(sheet, limit, 0), room = table_terminal_width(out);

	table_measure(sheet, NULL, widths);
	for (size_t i = 0; i < count; i++)
		table_measure(sheet, sheet->rows.at[i], widths);
	if (count)
		table_write_line(out, sheet, NULL, widths, room);
	else
		table_write_sentence(out, sheet->empty ? sheet->empty : "Nothing to show.");
	for (size_t i = 0; i < count; i++)
		table_write_line(out, sheet, sheet->rows.at[i], widths, room);
	if (sheet->notes.count)
		fputc('\n', out);
	vec_for_each(note, &sheet->notes)
		table_write_sentence(out, *note);
}

static bool table_is_outline(const struct sheet *sheet)
{
	vec_for_each(row, &sheet->rows)
		if ((*row)->depth)
			return sheet_find_column(sheet, "depth") < 0;
	return false;
}

static bool table_is_count(enum cell_type type)
{
	return type == CELL_ID || type == CELL_COUNT || type == CELL_DURATION || type == CELL_SIZE;
}

/* Rounded as CSV prints it. */
static double table_number(const struct cell *cell, enum cell_type type)
{
	if (type == CELL_NUMBER)
		return cell->number;
	return (type == CELL_DURATION_CHANGE ? round(cell->number)
					     : round(cell->number * 1e3) / 1e3) +
	       0.0;
}

/* A spreadsheet would run text that starts like a formula, so an apostrophe goes before it. */
static void table_write_csv_text(FILE *out, const char *raw)
{
	AUTO_FREE char *text = text_printable(raw);
	char first = text[strspn(text, " ")];
	bool is_formula = first && strchr("=+-@", first);
	bool quoted = is_formula || strpbrk(text, "\",;");

	fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputs(quoted ? "\"" : "", out);
}

static void table_write_csv_cell(FILE *out, const struct cell *cell, enum cell_type type)
{
	if (!cell->set)
		return;
	if (type == CELL_TEXT)
		table_write_csv_text(out, cell->text);
	else if (table_is_count(type))
		fprintf(out, "%" PRIu64, cell->count);
	else if (type == CELL_NUMBER)
		fprintf(out, "%.12g", cell->number);
	else
		fprintf(out, "%.*f", type == CELL_DURATION_CHANGE ? 0 : 3,
			table_number(cell, type));
}

/* Data columns that come before `depth`, or after it. */
static bool table_has_data(const struct sheet_column *column, bool after_depth)
{
	return column_shows(column, COLUMN_DATA) &&
	       !!(column->flags & COLUMN_AFTER_DEPTH) == after_depth;
}

static void table_write_csv_cells(FILE *out, const struct sheet *sheet, const struct sheet_row *row,
				  bool after_depth)
{
	const char *comma = after_depth ? "," : "";

	for (size_t i = 0; i < sheet->columns.count; i++) {
		const struct sheet_column *column = &sheet->columns.at[i];

		if (!table_has_data(column, after_depth))
			continue;
		fputs(comma, out);
		comma = ",";
		if (row)
			table_write_csv_cell(out, &row->cells[i], column->type);
		else
			table_write_csv_text(out, column->key);
	}
}

/* With no row, the header. */
static void table_write_csv_line(FILE *out, const struct sheet *sheet, const struct sheet_row *row,
				 bool with_depth)
{
	table_write_csv_cells(out, sheet, row, false);
	if (with_depth && row)
		fprintf(out, ",%" PRIu32, row->depth);
	else if (with_depth)
		fputs(",depth", out);
	table_write_csv_cells(out, sheet, row, true);
	fputc('\n', out);
}

void table_write_csv(FILE *out, const struct sheet *sheet, size_t limit, bool header)
{
	size_t count = table_row_count(sheet, limit, ROW_HUMAN);
	bool with_depth = table_is_outline(sheet);

	if (header)
		table_write_csv_line(out, sheet, NULL, with_depth);
	for (size_t i = 0; i < count; i++)
		if (!(sheet->rows.at[i]->flags & ROW_HUMAN))
			table_write_csv_line(out, sheet, sheet->rows.at[i], with_depth);
}

json_t *table_json_text(const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	return json_string(printable);
}

char *table_json_quote(const char *text)
{
	json_t *value = table_json_text(text);
	char *quoted = json_dumps(value, JSON_ENCODE_ANY);

	json_decref(value);
	return quoted;
}

json_t *table_json_count(uint64_t count)
{
	return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

static json_t *table_json_cell(const struct cell *cell, enum cell_type type)
{
	if (!cell->set)
		return json_null();
	if (type == CELL_TEXT)
		return table_json_text(cell->text);
	if (table_is_count(type))
		return table_json_count(cell->count);
	return isfinite(cell->number) ? json_real(table_number(cell, type)) : json_null();
}

static void table_add_json_cells(json_t *object, const struct sheet *sheet,
				 const struct sheet_row *row, bool after_depth)
{
	for (size_t i = 0; i < sheet->columns.count; i++) {
		const struct sheet_column *column = &sheet->columns.at[i];

		if (table_has_data(column, after_depth))
			json_object_set_new(object, column->key,
					    table_json_cell(&row->cells[i], column->type));
	}
}

static json_t *table_json_row(const struct sheet *sheet, const struct sheet_row *row,
			      bool with_depth)
{
	json_t *object = json_object();

	table_add_json_cells(object, sheet, row, false);
	if (with_depth)
		json_object_set_new(object, "depth", json_integer(row->depth));
	table_add_json_cells(object, sheet, row, true);
	return object;
}

json_t *table_to_json(const struct sheet *sheet, size_t limit)
{
	size_t count = table_row_count(sheet, limit, ROW_HUMAN);
	bool with_depth = table_is_outline(sheet);
	json_t *rows = json_array();

	for (size_t i = 0; i < count; i++)
		if (!(sheet->rows.at[i]->flags & ROW_HUMAN))
			json_array_append_new(rows,
					      table_json_row(sheet, sheet->rows.at[i], with_depth));
	return rows;
}

void table_write_json(FILE *out, json_t *value, bool one_line)
{
	json_dumpf(value, out, (one_line ? JSON_COMPACT : JSON_INDENT(2)) | JSON_FLAGS);
	fputc('\n', out);
	json_decref(value);
}

/* Prints an object's members, each line after `margin`, and releases it. */
static void table_write_json_members(FILE *out, json_t *object, const char *margin)
{
	AUTO_FREE char *text = json_dumps(object, JSON_INDENT(2) | JSON_FLAGS);

	for (const char *line = strchr(text, '\n'), *end; line && (end = strchr(line + 1, '\n'));
	     line = end)
		fprintf(out, "\n%s%.*s", margin, (int)(end - line - 1), line + 1);
	json_decref(object);
}

void table_write_json_rows(FILE *out, json_t *head, const struct sheet *sheet, size_t limit)
{
	size_t count = table_row_count(sheet, limit, ROW_HUMAN), written = 0;
	bool with_depth = table_is_outline(sheet);

	fputc('{', out);
	table_write_json_members(out, head, "");
	fputs(",\n  \"rows\": [", out);
	for (size_t i = 0; i < count; i++) {
		if (sheet->rows.at[i]->flags & ROW_HUMAN)
			continue;
		fputs(written++ ? ",\n    {" : "\n    {", out);
		table_write_json_members(out, table_json_row(sheet, sheet->rows.at[i], with_depth),
					 "    ");
		fputs("\n    }", out);
	}
	fputs(written ? "\n  ]\n}\n" : "]\n}\n", out);
}

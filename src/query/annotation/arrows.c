// SPDX-License-Identifier: GPL-2.0-or-later
/* Lays out the jump arrows: the shortest are innermost, and jumps to one target share a column. */
#include "query/annotation/composer.h"

enum {
	SPAN_MAX = 100 /* rows; nobody can follow a longer arrow by eye */
};

struct arrow {
	size_t top, bottom, target;
};

/* 1 + the row that the arrows in each column point to, or 0. */
struct arrow_columns {
	size_t target[ARROW_COLUMNS];
};

static int compare_spans(const void *a, const void *b)
{
	const struct arrow *first = a, *second = b;

	return COMPARE(first->bottom - first->top, second->bottom - second->top)
		       ?: COMPARE(first->top, second->top);
}

static bool fits(const struct arrow_columns *taken, const struct arrow *arrow, size_t column)
{
	for (size_t row = arrow->top; row <= arrow->bottom; row++)
		if (taken[row].target[column] && taken[row].target[column] != arrow->target + 1)
			return false;
	return true;
}

static void draw(struct annotation *annotation, struct arrow_columns *taken,
		 const struct arrow *arrow, size_t column)
{
	for (size_t row = arrow->top; row <= arrow->bottom; row++) {
		uint8_t *cells = annotation->rows.at[row].arrows;

		taken[row].target[column] = arrow->target + 1;
		cells[column] |=
			(row > arrow->top ? ARROW_UP : 0) | (row < arrow->bottom ? ARROW_DOWN : 0);
		if (row != arrow->top && row != arrow->bottom)
			continue;
		cells[column] |= ARROW_RIGHT;
		for (size_t inner = 0; inner < column; inner++)
			cells[inner] |= ARROW_LEFT | ARROW_RIGHT;
	}
	annotation->rows.at[arrow->target].is_jump_target = true;
	annotation->arrow_columns = MAX(annotation->arrow_columns, column + 1);
}

void composer_arrows(struct annotation *annotation)
{
	AUTO_FREE struct arrow_columns *taken = mem_alloc(annotation->rows.count, sizeof(*taken));
	VEC(struct arrow) arrows = { 0 };

	for (size_t from = 0; from < annotation->rows.count; from++) {
		size_t to = annotation->rows.at[from].jump - 1;

		if (to != SIZE_MAX && MAX(from, to) - MIN(from, to) <= SPAN_MAX)
			vec_push(&arrows, (struct arrow){ MIN(from, to), MAX(from, to), to });
	}
	vec_sort(&arrows, compare_spans);
	annotation->arrow_columns = 0;
	vec_for_each(arrow, &arrows) {
		size_t column = 0;

		while (column < ARROW_COLUMNS && !fits(taken, arrow, column))
			column++;
		if (column < ARROW_COLUMNS)
			draw(annotation, taken, arrow, column);
	}
	vec_free(&arrows);
}

void annotation_draw_arrows(const struct annotation *annotation, size_t index, bool unicode,
			    char text[ARROWS_TEXT_SIZE])
{
	/* By enum arrow_side. */
	static const char *const boxes[] = { " ", "│", "│", "│", "─", "╯", "╮", "┤",
					     "─", "╰", "╭", "├", "─", "┴", "┬", "┼" };
	static const char plain[] = " |||-++|-\\/+-+++";
	const struct annotation_row *row = &annotation->rows.at[index];
	bool leaves = row->arrows[0] & ARROW_RIGHT;

	for (size_t column = annotation->arrow_columns; column--;)
		text = stpcpy(text, unicode ? boxes[row->arrows[column]]
					    : (char[]){ plain[row->arrows[column]], '\0' });
	if (row->is_jump_target)
		stpcpy(text, unicode ? "►" : ">");
	else if (leaves)
		stpcpy(text, unicode ? "─" : "-");
	else if (row->jump > index)
		stpcpy(text, unicode ? "↓" : "v");
	else
		stpcpy(text, !row->jump ? " " : unicode ? "↑" : "^");
}

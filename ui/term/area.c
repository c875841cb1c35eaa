/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <string.h>

#include "base/mem.h"
#include "ui/term/draw.h"

struct area area_take_top(struct area *area, int rows)
{
	struct area piece = *area;

	piece.height = CLAMP(rows, 0, area->height);
	area->y += piece.height;
	area->height -= piece.height;
	return piece;
}

struct area area_take_bottom(struct area *area, int rows)
{
	struct area piece = *area;

	*area = area_take_top(&piece, area->height - rows);
	return piece;
}

struct area area_take_left(struct area *area, int columns)
{
	struct area piece = *area;

	piece.width = CLAMP(columns, 0, area->width);
	area->x += piece.width;
	area->width -= piece.width;
	return piece;
}

bool area_holds(const struct area *area, int x, int y)
{
	return x >= area->x && x < area->x + area->width && y >= area->y &&
	       y < area->y + area->height;
}

struct pen area_pen(struct area area, int row)
{
	int width = row >= 0 && row < area.height ? area.width : 0;

	return (struct pen){ area.theme, area.x, area.y + row, area.x + width, false };
}

void area_clear(struct area area)
{
	for (int row = 0; row < area.height; row++) {
		struct pen pen = area_pen(area, row);

		pen_repeat(&pen, area.width, STYLE_PLAIN, " ");
	}
}

static struct area area_centre(struct area area, int width, int height)
{
	area_take_top(&area, (area.height - height) / 2);
	area_take_left(&area, (area.width - width) / 2);
	area = area_take_top(&area, height);
	return area_take_left(&area, width);
}

static void box_row(struct pen pen, const char *left, const char *middle, const char *right)
{
	pen_text(&pen, STYLE_ACCENT, left);
	pen_repeat(&pen, pen_room(&pen) - 1, STYLE_ACCENT, middle);
	pen_text(&pen, STYLE_ACCENT, right);
}

struct area area_box(struct area area, int width, int height, const char *title)
{
	struct area box = area_centre(area, width + 4, height + 2);
	struct pen top = area_pen(area_take_top(&box, 1), 0);

	box_row(top, "╭", "─", "╮");
	pen_skip(&top, 2);
	pen_printf(&top, STYLE_BOLD, " %s ", title);
	box_row(area_pen(area_take_bottom(&box, 1), 0), "╰", "─", "╯");
	for (int row = 0; row < box.height; row++)
		box_row(area_pen(box, row), "│", " ", "│");
	area_take_left(&box, 2);
	return area_take_left(&box, box.width - 2);
}

/* The bytes of the text that go on one line. A word longer than the line is split. */
static size_t line_length(const char *text, int width)
{
	size_t length = 0, word_end = 0;

	for (int used = 0; text[length] && text[length] != '\n'; length++) {
		if (text[length] == ' ')
			word_end = length;
		if ((text[length] & 0xc0) != 0x80 && ++used > MAX(width, 1))
			return word_end ?: length;
	}
	return length;
}

int area_paragraph_from(struct area area, enum style style, const char *text, int skipped)
{
	int row = 0;

	for (; *text; row++) {
		size_t length = line_length(text, area.width);
		struct pen pen = area_pen(area, row - skipped);
		AUTO_FREE char *line = pen_room(&pen) > 0 ? mem_strndup(text, length) : NULL;

		if (line)
			pen_text(&pen, style, line);
		text += length;
		text += *text == ' ' || *text == '\n';
	}
	return row;
}

int area_paragraph(struct area area, enum style style, const char *text)
{
	return area_paragraph_from(area, style, text, 0);
}

void area_explain(struct area area, const char *text)
{
	struct area hidden = { .theme = area.theme };

	hidden.width = MIN(draw_width(area.theme, text), MIN(area.width - 2, 110));

	int rows = area_paragraph(hidden, STYLE_PLAIN, text);

	area_paragraph(area_centre(area, hidden.width, rows), STYLE_PLAIN, text);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* The help: how to read the view that it was opened from, and the keys that work there. */
#include "ui/widgets/list.h"
#include "ui/frame/view.h"

enum {
	KEYS_WIDTH = 15,
	COLUMN_WIDTH = 62,
	TEXT_WIDTH = 120,
};

static const char header_words[] =
	"The strip shows activity over time, and its brackets mark the time window that every view "
	"covers. A complete stack was unwound to its root. Cost is the CPU that sampletop itself uses.";

struct help_line {
	const char *heading;
	const struct binding *binding;
	size_t column, row;
};

struct help {
	struct list list;
	VEC(struct help_line) lines;
};

static void enter(void *state, struct ui_state *ui)
{
	struct help *help = state;
	const char *section = NULL;

	for (const struct binding *binding = bindings; binding->action; binding++) {
		section = binding->section ?: section;
		if (!(binding->scope & ui->helped->scope))
			continue;
		if (section)
			vec_push(&help->lines, (struct help_line){ .heading = section });
		vec_push(&help->lines, (struct help_line){ .binding = binding });
		section = NULL;
	}
}

/* Spreads whole sections over columns of similar length, and returns the longest. */
static size_t place(struct help *help, size_t columns)
{
	size_t column = 0, row = 0, rows = 0;

	for (size_t i = 0; i < help->lines.count; i++) {
		struct help_line *line = &help->lines.at[i];

		if (line->heading && row && (i + 4) * columns / help->lines.count > column &&
		    column + 1 < columns) {
			column++;
			row = 0;
		}
		row += line->heading && row;
		line->column = column;
		line->row = row++;
		rows = MAX(rows, row);
	}
	return rows;
}

static void draw_line(const struct help_line *line, struct pen pen)
{
	pen_skip(&pen, 1 + (int)line->column * COLUMN_WIDTH);
	if (line->heading) {
		pen_text(&pen, STYLE_BOLD, line->heading);
		return;
	}
	pen_skip(&pen, 1);
	pen_left(&pen, KEYS_WIDTH, STYLE_KEY, keys_list(line->binding).text);
	pen_text(&pen, STYLE_PLAIN, line->binding->help);
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct help *help = state;
	AUTO_FREE char *about = mem_printf("%s: %s", ui->helped->title, ui->helped->about ?: "");
	struct area text = { area.theme, area.x + 1, area.y, MIN(area.width - 3, TEXT_WIDTH), 0 };
	int keys_at = area_paragraph(text, STYLE_PLAIN, about) + 1;
	int words_at =
		keys_at + (int)place(help, (size_t)CLAMP(area.width / COLUMN_WIDTH, 1, 3)) + 1;

	list_place(&help->list,
		   (size_t)words_at + (size_t)area_paragraph(text, STYLE_PLAIN, header_words),
		   area);
	text.height = area.height;
	area_paragraph_from(text, STYLE_PLAIN, about, (int)help->list.top);
	vec_for_each(line, &help->lines)
		draw_line(line, list_pen(&help->list, (size_t)keys_at + line->row));
	area_paragraph_from(text, STYLE_PLAIN, header_words, (int)help->list.top - words_at);
	list_draw_scrollbar(&help->list);
}

static bool act(void *state, struct ui_state *ui UNUSED, const struct input *input)
{
	struct help *help = state;

	return list_scroll(&help->list, input);
}

static void deinit(void *state)
{
	struct help *help = state;

	vec_free(&help->lines);
}

const struct ui_view help_view = {
	.title = "Help",
	.scope = SCOPE_TEXT,
	.state_size = sizeof(struct help),
	.draw = draw,
	.act = act,
	.enter = enter,
	.deinit = deinit,
};

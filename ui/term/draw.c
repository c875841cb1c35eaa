/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/term/draw.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/mem.h"
#include "base/text.h"

enum {
	TEXT_MAX = 2048 /* characters in one piece of text, combining ones too */
};

static const struct stand_in {
	const char *glyph;
	char ascii;
} stand_ins[] = {
	{ "─", '-' }, { "│", '|' }, { "┬", '+' }, { "┴", '+' }, { "├", '|' }, { "┤", '|' },
	{ "┼", '+' }, { "┌", '+' }, { "╭", '+' }, { "╮", '+' }, { "╰", '+' }, { "╯", '+' },
	{ "█", '#' }, { "▉", '#' }, { "▊", '#' }, { "▋", '#' }, { "▌", ':' }, { "▍", ':' },
	{ "▎", ':' }, { "▏", '|' }, { "▁", '_' }, { "▂", '.' }, { "▃", '-' }, { "▄", '-' },
	{ "▅", '=' }, { "▆", '=' }, { "▇", '#' }, { "●", '*' }, { "■", '#' }, { "‖", '"' },
	{ "▶", '>' }, { "▸", '+' }, { "▾", '-' }, { "▲", '^' }, { "▼", 'v' }, { "›", '>' },
	{ "…", '~' }, { "·", '.' }, { "←", '<' }, { "→", '>' }, { "↑", '^' }, { "↓", 'v' },
	{ "×", 'x' }, { "–", '-' }, { "►", '>' }, { "µ", 'u' }, { "┃", '#' }, { "⋮", ':' },
	{ "━", '=' }, { "╸", '-' }, { "═", '=' }, { "≈", '~' }, { "░", ':' }, { "∘", 'o' },
	{ "┄", '_' }, { "•", '*' }, { "‹", '<' },
};

struct shaped {
	wchar_t at[TEXT_MAX];
	int count, width;
	bool cut;
};

static size_t next_ascii(const char *text, wchar_t *character)
{
	size_t length = 1;

	while ((text[length] & 0xc0) == 0x80)
		length++;
	*character = '?';
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++)
		if (!strncmp(text, stand_ins[i].glyph, length))
			*character = (unsigned char)stand_ins[i].ascii;
	return length;
}

/* The text is valid UTF-8. Returns the bytes used. */
static size_t next_character(const struct theme *theme, const char *text, wchar_t *character)
{
	if (!(*text & 0x80)) {
		*character = (unsigned char)*text;
		return 1;
	}
	if (!theme->unicode)
		return next_ascii(text, character);

	size_t length = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){ 0 });

	if (length > 4 || wcwidth(*character) < 0)
		return next_ascii(text, character);
	return length;
}

static bool is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

/* As much of the text as fits in `room` columns. */
static void shape(struct shaped *shaped, const struct theme *theme, const char *text, int room)
{
	AUTO_FREE char *safe = is_plain(text) ? NULL : text_printable(text);

	shaped->count = shaped->width = 0;
	for (text = safe ?: text; *text && shaped->count < TEXT_MAX;) {
		wchar_t character;
		size_t length = next_character(theme, text, &character);
		int width = character < 0x80 ? 1 : wcwidth(character);

		if (shaped->width + width > room)
			break;
		/* A mark with nothing before it would land on the neighbouring cell. */
		if (width || shaped->count)
			shaped->at[shaped->count++] = character;
		shaped->width += width;
		text += length;
	}
	shaped->cut = *text;
}

int draw_width(const struct theme *theme, const char *text)
{
	struct shaped shaped;

	shape(&shaped, theme, text, TEXT_MAX);
	return shaped.width;
}

static void put(struct pen *pen, enum style style, const struct shaped *shaped)
{
	theme_use(pen->theme, pen->selected ? STYLE_SELECTED : style);
	if (shaped->count)
		mvaddnwstr(pen->y, pen->x, shaped->at, shaped->count);
	pen->x += shaped->width;
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	struct shaped shaped;
	int room = pen_room(pen);

	if (room <= 0)
		return;
	shape(&shaped, pen->theme, text, room);
	if (shaped.cut) {
		shape(&shaped, pen->theme, text, room - 1);
		put(pen, style, &shaped);
		shape(&shaped, pen->theme, "…", 1);
	}
	put(pen, style, &shaped);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	pen_text(pen, style, text);
}

void pen_skip(struct pen *pen, int columns)
{
	pen->x += CLAMP(columns, 0, pen_room(pen));
}

struct pen pen_take(struct pen *pen, int columns)
{
	struct pen part = *pen;

	pen_skip(pen, columns);
	part.end = pen->x;
	return part;
}

void pen_left(struct pen *pen, int columns, enum style style, const char *text)
{
	struct pen cell = pen_take(pen, columns);

	pen_text(&cell, style, text);
}

void pen_right(struct pen *pen, int columns, enum style style, const char *text)
{
	struct pen cell = pen_take(pen, columns);

	pen_skip(&cell, pen_room(&cell) - draw_width(pen->theme, text));
	pen_text(&cell, style, text);
}

void pen_repeat(struct pen *pen, int columns, enum style style, const char *glyph)
{
	struct shaped shaped;
	wchar_t character;

	next_character(pen->theme, glyph, &character);
	shaped.count = shaped.width = CLAMP(columns, 0, MIN(pen_room(pen), TEXT_MAX));
	wmemset(shaped.at, character, (size_t)shaped.count);
	put(pen, style, &shaped);
}

void pen_select(struct pen *pen)
{
	pen->selected = true;

	struct pen background = *pen;

	pen_repeat(&background, pen_room(pen), STYLE_SELECTED, " ");
}

/* The next columns, for solid shapes. Reverse video would hide those, so it is taken away. */
static struct pen pen_take_solid(struct pen *pen, int columns, enum style *style)
{
	struct pen cell = pen_take(pen, columns), background = cell;

	cell.selected = background.selected = false;
	if (pen->selected && pen->theme->colours == 256)
		*style = STYLE_SELECTED_BAR;
	else if (pen->selected)
		pen_repeat(&background, columns, STYLE_PLAIN, " ");
	return cell;
}

void pen_bar(struct pen *pen, int columns, enum style style, double share)
{
	static const char *const parts[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	struct pen cell = pen_take_solid(pen, columns, &style);
	int eighths = share > 0 ? (int)lround(MIN(share, 1) * pen_room(&cell) * 8) : 0;

	pen_repeat(&cell, eighths / 8, style, "█");
	pen_repeat(&cell, eighths % 8 != 0, style, parts[eighths % 8]);
}

void pen_thin_bar(struct pen *pen, int columns, enum style style, double share)
{
	struct pen cell = pen_take(pen, columns);
	int halves = share > 0 ? (int)lround(MIN(share, 1) * pen_room(&cell) * 2) : 0;

	pen_repeat(&cell, halves / 2, style, "━");
	pen_repeat(&cell, halves % 2, style, "╸");
}

void pen_level(struct pen *pen, enum style style, double share)
{
	/* No full block, so that the strips of neighbouring rows stay apart. */
	static const char *const levels[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	struct pen cell = pen_take_solid(pen, 1, &style);

	pen_repeat(&cell, 1, style, levels[share > 0 ? MAX(lround(MIN(share, 1) * 7), 1) : 0]);
}

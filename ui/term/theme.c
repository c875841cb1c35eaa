/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/term/theme.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum {
	OWN = -1, /* the terminal's own colour */
	INK = 16, /* black, which no palette changes */
	PAPER = 231,
	LEAST_PAIRS = 64, /* of colours, which every colour terminal has */
	BASIC_SERIES = 6,
};

struct look {
	short front, back;
	attr_t attributes;
};

static const struct text_look {
	struct look full, basic;
	attr_t plain;
} texts[STYLE_BOX_USER] = {
	[STYLE_PLAIN] = { { OWN, OWN, 0 }, { OWN, OWN, 0 }, 0 },
	[STYLE_BOLD] = { { OWN, OWN, A_BOLD }, { OWN, OWN, A_BOLD }, A_BOLD },
	[STYLE_DIM] = { { 244, OWN, 0 }, { OWN, OWN, A_DIM }, 0 },
	[STYLE_FAINT] = { { 243, OWN, 0 }, { OWN, OWN, A_DIM }, 0 },
	[STYLE_ACCENT] = { { 32, OWN, 0 }, { COLOR_CYAN, OWN, 0 }, 0 },
	[STYLE_KEY] = { { 32, OWN, A_BOLD }, { COLOR_CYAN, OWN, A_BOLD }, A_BOLD },
	[STYLE_HEADING] = { { 244, OWN, A_BOLD }, { OWN, OWN, A_BOLD }, A_BOLD },
	[STYLE_GOOD] = { { 29, OWN, A_BOLD }, { COLOR_GREEN, OWN, 0 }, 0 },
	[STYLE_WARNING] = { { 166, OWN, 0 }, { COLOR_MAGENTA, OWN, A_BOLD }, A_BOLD },
	[STYLE_BAD] = { { 196, OWN, A_BOLD }, { COLOR_RED, OWN, A_BOLD }, A_BOLD },
	[STYLE_HOT] = { { 202, OWN, A_BOLD }, { COLOR_RED, OWN, A_BOLD }, A_BOLD },
	[STYLE_WARM] = { { 172, OWN, 0 }, { COLOR_RED, OWN, 0 }, 0 },
	[STYLE_MORE] = { { 167, OWN, 0 }, { COLOR_RED, OWN, 0 }, 0 },
	[STYLE_LESS] = { { 32, OWN, 0 }, { COLOR_CYAN, OWN, 0 }, 0 },
	[STYLE_SELECTED] = { { PAPER, 25, A_BOLD }, { OWN, OWN, A_REVERSE }, A_REVERSE },
	[STYLE_SELECTED_BAR] = { { 117, 25, 0 }, { OWN, OWN, 0 }, 0 },
	[STYLE_BADGE] = { { INK, 214, A_BOLD }, { COLOR_BLACK, COLOR_YELLOW, 0 }, A_BOLD },
	[STYLE_USER] = { { OWN, OWN, 0 }, { OWN, OWN, 0 }, 0 },
	[STYLE_LIBRARY] = { { 136, OWN, 0 }, { OWN, OWN, 0 }, 0 },
	[STYLE_KERNEL] = { { 68, OWN, 0 }, { COLOR_CYAN, OWN, 0 }, 0 },
	[STYLE_INLINED] = { { 30, OWN, 0 }, { OWN, OWN, 0 }, 0 },
	[STYLE_JIT] = { { 64, OWN, 0 }, { COLOR_GREEN, OWN, 0 }, 0 },
	[STYLE_GUEST] = { { 134, OWN, 0 }, { COLOR_MAGENTA, OWN, 0 }, 0 },
};

/* In the order of the STYLE_BOX_ styles. */
static const struct box_look {
	short shades[THEME_SHADES];
	short front, back; /* with eight colours */
	attr_t plain;
} boxes[] = {
	{ { 209, 215, 216 }, COLOR_WHITE, COLOR_RED, 0 },
	{ { 221, 222, 186 }, COLOR_BLACK, COLOR_YELLOW, 0 },
	{ { 75, 111, 117 }, COLOR_WHITE, COLOR_BLUE, 0 },
	{ { 80, 116, 115 }, COLOR_BLACK, COLOR_CYAN, 0 },
	{ { 113, 149, 150 }, COLOR_BLACK, COLOR_GREEN, 0 },
	{ { 141, 147, 183 }, COLOR_WHITE, COLOR_MAGENTA, 0 },
	{ { 252, 251, 250 }, COLOR_BLACK, COLOR_WHITE, 0 },
	{ { 213, 213, 213 }, COLOR_WHITE, COLOR_MAGENTA, A_BOLD | A_UNDERLINE },
	{ { 224, 217, 203 }, COLOR_WHITE, COLOR_RED, A_BOLD },
	{ { 153, 117, 33 }, COLOR_WHITE, COLOR_BLUE, 0 },
};

_Static_assert(ARRAY_SIZE(boxes) * THEME_SHADES == STYLE_SERIES - STYLE_BOX_USER,
	       "a look for each box");

static struct look series_look(size_t index, bool fills, int colours)
{
	static const short full[THEME_SERIES + 1] = { 74, 107, 215, 140, 73, 185, 175, 137, 246 };
	static const short basic[BASIC_SERIES] = { COLOR_CYAN,	  COLOR_GREEN, COLOR_YELLOW,
						   COLOR_MAGENTA, COLOR_BLUE,  COLOR_RED };
	short colour = index < BASIC_SERIES ? basic[index] : fills ? COLOR_WHITE : OWN;

	if (colours == 256)
		colour = full[index];
	if (!fills || !colours)
		return (struct look){ colour, OWN, 0 };
	return (struct look){ colours == 256 ? INK : COLOR_BLACK, colour, 0 };
}

static struct look look_of(enum style style, int colours)
{
	if (style < STYLE_BOX_USER) {
		if (!colours)
			return (struct look){ .attributes = texts[style].plain };
		return colours == 256 ? texts[style].full : texts[style].basic;
	}
	if (style >= STYLE_SERIES)
		return series_look((style - STYLE_SERIES) % (THEME_SERIES + 1),
				   style >= STYLE_SERIES_FILL, colours);

	const struct box_look *box = &boxes[(style - STYLE_BOX_USER) / THEME_SHADES];

	if (colours == 256)
		return (struct look){ INK, box->shades[(style - STYLE_BOX_USER) % THEME_SHADES],
				      0 };
	return (struct look){ box->front, box->back, colours ? 0 : box->plain };
}

static int start_colours(void)
{
	const char *refusal = getenv("NO_COLOR");

	if ((refusal && *refusal) || !has_colors() || start_color() == ERR ||
	    use_default_colors() == ERR || COLORS < 8 || COLOR_PAIRS < LEAST_PAIRS)
		return 0;
	/* Direct-colour terminals have no palette above the first eight. */
	return COLORS == 256 && COLOR_PAIRS > STYLES ? 256 : 8;
}

/* Pairs of colours are scarce, so fills share them. A text style's pair is its own number. */
static int first_alike(int style, int colours)
{
	struct look look = look_of(style, colours);

	for (int other = STYLE_BOX_USER; other < style; other++)
		if (look_of(other, colours).front == look.front &&
		    look_of(other, colours).back == look.back)
			return other;
	return style;
}

void theme_init(struct theme *theme)
{
	theme->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	theme->colours = start_colours();
	theme->series = theme->colours == 8 ? BASIC_SERIES : THEME_SERIES;
	for (int style = 0, pairs = 0; style < STYLES; style++) {
		struct look look = look_of(style, theme->colours);
		int same = first_alike(style, theme->colours);

		theme->attributes[style] = look.attributes;
		if (!theme->colours)
			continue;
		theme->pairs[style] = (short)(same < style ? theme->pairs[same] : pairs++);
		if (same == style && style != STYLE_PLAIN)
			init_pair(theme->pairs[style], look.front, look.back);
	}
}

void theme_use(const struct theme *theme, enum style style)
{
	wattr_set(stdscr, theme->attributes[style], theme->pairs[style], NULL);
}

enum style theme_heat(double share)
{
	if (share >= 0.10)
		return STYLE_HOT;
	if (share >= 0.02)
		return STYLE_WARM;
	return share > 0 ? STYLE_PLAIN : STYLE_DIM;
}

enum style theme_load(double share)
{
	if (share >= 0.9)
		return STYLE_HOT;
	return share >= 0.5 ? STYLE_WARM : STYLE_ACCENT;
}

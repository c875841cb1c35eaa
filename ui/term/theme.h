/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What each kind of text looks like. Text colours are mid-tones on the terminal's own background,
 * and filled cells set both colours, so one theme is right on light and on dark.
 */
#pragma once

#include "base/macros.h"

enum {
	THEME_SHADES = 3,
	THEME_SERIES = 8,
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_FAINT, /* lines, not text */
	STYLE_ACCENT,
	STYLE_KEY,
	STYLE_HEADING,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_MORE,
	STYLE_LESS,
	STYLE_SELECTED,
	STYLE_SELECTED_BAR,
	STYLE_BADGE,

	/* Text about a kind of code. */
	STYLE_USER,
	STYLE_LIBRARY,
	STYLE_KERNEL,
	STYLE_INLINED,
	STYLE_JIT,
	STYLE_GUEST,

	/* Filled boxes. Each of these is the first of THEME_SHADES styles. */
	STYLE_BOX_USER,
	STYLE_BOX_LIBRARY = STYLE_BOX_USER + THEME_SHADES,
	STYLE_BOX_KERNEL = STYLE_BOX_LIBRARY + THEME_SHADES,
	STYLE_BOX_INLINED = STYLE_BOX_KERNEL + THEME_SHADES,
	STYLE_BOX_JIT = STYLE_BOX_INLINED + THEME_SHADES,
	STYLE_BOX_GUEST = STYLE_BOX_JIT + THEME_SHADES,
	STYLE_BOX_NEUTRAL = STYLE_BOX_GUEST + THEME_SHADES,
	STYLE_BOX_MATCH = STYLE_BOX_NEUTRAL + THEME_SHADES,
	STYLE_BOX_MORE = STYLE_BOX_MATCH + THEME_SHADES,
	STYLE_BOX_LESS = STYLE_BOX_MORE + THEME_SHADES,

	/* Colours that tell things apart, as text and as a fill. The last of each is for the rest.
	 */
	STYLE_SERIES = STYLE_BOX_LESS + THEME_SHADES,
	STYLE_SERIES_FILL = STYLE_SERIES + THEME_SERIES + 1,
	STYLES = STYLE_SERIES_FILL + THEME_SERIES + 1
};

struct theme {
	bool unicode;
	int colours;   /* 256, 8 or 0 */
	size_t series; /* how many of those look different */
	unsigned attributes[STYLES];
	short pairs[STYLES];
};

/* Needs an open terminal. */
void theme_init(struct theme *theme);
/* Sets the style of what is drawn next. */
void theme_use(const struct theme *theme, enum style style);
/* The style of a share from 0 to 1: the larger, the hotter. */
enum style theme_heat(double share);
/* The same for how busy a CPU is, where a tenth is little. */
enum style theme_load(double share);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Drawing. Nothing is ever drawn outside its area, however small. Text is UTF-8 and may be
 * anything: control codes are shown escaped, and an ASCII terminal gets a stand-in for each glyph.
 */
#pragma once

#include "ui/term/theme.h"

struct area {
	const struct theme *theme;
	int x, y, width, height;
};

/* These cut a piece off the area, and return the piece. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);
struct area area_take_left(struct area *area, int columns);
bool area_holds(const struct area *area, int x, int y);
void area_clear(struct area area);
/* Draws a titled box of that inner size in the middle of the area, and returns its inside. */
struct area area_box(struct area area, int width, int height, const char *title);
/* Breaks text into lines at spaces, and returns how many it needs, drawn or not. */
int area_paragraph(struct area area, enum style style, const char *text);
/* The same, scrolled: the first `skipped` lines are left out. */
int area_paragraph_from(struct area area, enum style style, const char *text, int skipped);
/* What an empty view shows: the text, in the middle. */
void area_explain(struct area area, const char *text);

/* Writes one row from left to right. */
struct pen {
	const struct theme *theme;
	int x, y, end;
	bool selected; /* everything is drawn in STYLE_SELECTED */
};

/* A row outside the area gives a pen that draws nothing. */
struct pen area_pen(struct area area, int row);
/* Highlights the rest of the pen's row, and all that it draws from now on. */
void pen_select(struct pen *pen);
/* Steps over the next columns, and returns a pen for them alone. */
struct pen pen_take(struct pen *pen, int columns);
void pen_skip(struct pen *pen, int columns);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF(3, 4);
/* Text at the left or the right of a cell, which the pen then steps over. */
void pen_left(struct pen *pen, int columns, enum style style, const char *text);
void pen_right(struct pen *pen, int columns, enum style style, const char *text);
void pen_repeat(struct pen *pen, int columns, enum style style, const char *glyph);
/* A bar that fills a share, from 0 to 1, of its cell. */
void pen_bar(struct pen *pen, int columns, enum style style, double share);
void pen_thin_bar(struct pen *pen, int columns, enum style style, double share);
/* One column of a history strip, as high as a share from 0 to 1; blank for 0. */
void pen_level(struct pen *pen, enum style style, double share);

/* The columns that the text takes. */
int draw_width(const struct theme *theme, const char *text);

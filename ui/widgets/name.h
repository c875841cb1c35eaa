/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of functions, as they are shown. */
#pragma once

#include "ui/term/draw.h"

/*
 * The name in at most `width` characters if that can be done readably: parameters go first, then
 * template arguments, then the outer namespaces or folders. The caller frees it.
 */
char *name_shorten(const char *name, int width);
/* Draws it shortened to what the pen has left, less `spare` columns. */
void name_draw(struct pen *pen, enum style style, const char *name, int spare);
/* The text style of an enum site_kind. */
enum style name_style(unsigned kind);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of functions, as they are shown. */
#pragma once

#include "base/shorten.h"
#include "ui/term/draw.h"

/* Draws the name, shortened to what the pen has left, less `spare` columns. */
void name_draw(struct pen *pen, enum style style, const char *name, int spare);
/* The text style of an enum site_kind. */
enum style name_style(unsigned kind);

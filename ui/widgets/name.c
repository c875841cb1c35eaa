/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/widgets/name.h"

#include "base/mem.h"
#include "query/site.h"

void name_draw(struct pen *pen, enum style style, const char *name, int spare)
{
	struct pen part = *pen;

	part.end = MAX(part.x, part.end - spare);

	AUTO_FREE char *text = name_shorten(name, pen_room(&part));

	pen_text(&part, style, text);
	pen->x = part.x;
}

enum style name_style(unsigned kind)
{
	switch (kind) {
	case SITE_LIBRARY:
		return STYLE_LIBRARY;
	case SITE_KERNEL:
		return STYLE_KERNEL;
	case SITE_JIT:
		return STYLE_JIT;
	case SITE_GUEST:
		return STYLE_GUEST;
	default:
		return STYLE_USER;
	}
}

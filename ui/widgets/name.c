/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/widgets/name.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/text.h"
#include "query/site.h"

static bool follows_operator(const char *name, const char *at)
{
	while (at > name && strchr("<>=-", at[-1]))
		at--;
	return at - name >= 8 && !strncmp(at - 8, "operator", 8);
}

/* Whether the bracket belongs to a name before it, unlike "(anonymous namespace)" or "<T as U>". */
static bool opens_arguments(const char *name, const char *at)
{
	return at > name && (*at == '(' || !follows_operator(name, at)) &&
	       (isalnum((unsigned char)at[-1]) || strchr(*at == '(' ? "_<>=)]" : "_>)]", at[-1]));
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *find_close(const char *at, const char brackets[2])
{
	for (int depth = 0; *at; at++) {
		if (*at == brackets[0])
			depth++;
		else if (*at == brackets[1] && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

/* Takes the name, and gives it back with an ellipsis between each pair of these brackets. */
static char *collapse(char *name, const char brackets[2])
{
	struct buffer result = { 0 };
	bool balanced = true;

	for (const char *at = name; *at; at++) {
		buffer_add(&result, at, 1);
		if (!balanced || *at != brackets[0] || !opens_arguments(name, at))
			continue;

		const char *close = find_close(at, brackets);

		balanced = close;
		if (close && close - at > 4) {
			buffer_printf(&result, "…");
			at = close - 1;
		}
	}
	free(name);
	return buffer_text(&result);
}

static bool fits(const char *text, int width)
{
	for (; *text && width >= 0; text++)
		width -= (*text & 0xc0) != 0x80;
	return width >= 0;
}

/* What follows the first "::" or "/" outside brackets, or NULL. */
static const char *next_part(const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += !!strchr("<({", *at) - (depth && strchr(">)}", *at));
		if (!depth && *at == '/' && at[1])
			return at + 1;
		if (!depth && text_starts_with(at, "::") && at[2])
			return at + 2;
	}
	return NULL;
}

char *name_shorten(const char *name, int width)
{
	char *text = mem_strdup(name);

	if (!fits(text, width))
		text = collapse(text, "()");
	if (!fits(text, width))
		text = collapse(text, "<>");
	if (fits(text, width) || !next_part(text))
		return text;

	AUTO_FREE char *whole = text;
	const char *tail = next_part(whole);

	while (!fits(tail, width - 1) && next_part(tail))
		tail = next_part(tail);
	return mem_printf("%s%s", fits(tail, width - 1) ? "…" : "", tail);
}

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

// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/typing.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

void typing_set(struct typing *typing, const char *text)
{
	snprintf(typing->text, sizeof(typing->text), "%s", text);
}

static bool continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t add(struct typing *typing, size_t length, int key)
{
	if (length + MB_LEN_MAX >= sizeof(typing->text))
		return length;

	size_t added = wcrtomb(typing->text + length, key, &(mbstate_t){ 0 });

	return added <= MB_LEN_MAX ? length + added : length;
}

bool typing_edit(struct typing *typing, int key)
{
	size_t length = strlen(typing->text);

	if (key == PRESS_BACKSPACE) {
		while (length && continues(typing->text[--length]))
			;
	} else if (key == PRESS_CONTROL('w')) {
		while (length && (--length, length && !strchr(" /", typing->text[length - 1])))
			;
	} else if (key == PRESS_CONTROL('u')) {
		length = 0;
	} else if (key >= ' ' && key < PRESS_UP) {
		length = add(typing, length, key);
	} else {
		return false;
	}
	typing->text[length] = '\0';
	return true;
}

void typing_draw(const struct typing *typing, struct pen *pen)
{
	const char *text = typing->text;

	while (*text && (continues(*text) || draw_width(pen->theme, text) >= pen_room(pen)))
		text++;
	pen_text(pen, STYLE_BOLD, text);
	pen_text(pen, STYLE_SELECTED, " ");
}

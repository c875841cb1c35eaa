// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/entry.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

void entry_set(struct entry *entry, const char *text)
{
	snprintf(entry->text, sizeof(entry->text), "%s", text);
}

static bool continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t add(struct entry *entry, size_t length, int key)
{
	if (length + MB_LEN_MAX >= sizeof(entry->text))
		return length;

	size_t added = wcrtomb(entry->text + length, key, &(mbstate_t){ 0 });

	return added <= MB_LEN_MAX ? length + added : length;
}

bool entry_edit(struct entry *entry, int key)
{
	size_t length = strlen(entry->text);

	if (key == PRESS_BACKSPACE) {
		while (length && continues(entry->text[--length]))
			;
	} else if (key == PRESS_CONTROL('w')) {
		while (length && (--length, length && !strchr(" /", entry->text[length - 1])))
			;
	} else if (key == PRESS_CONTROL('u')) {
		length = 0;
	} else if (key >= ' ' && key < PRESS_UP) {
		length = add(entry, length, key);
	} else {
		return false;
	}
	entry->text[length] = '\0';
	return true;
}

void entry_draw(const struct entry *entry, struct pen *pen)
{
	const char *text = entry->text;

	while (*text && (continues(*text) || draw_width(pen->theme, text) >= pen_room(pen)))
		text++;
	pen_text(pen, STYLE_BOLD, text);
	pen_text(pen, STYLE_SELECTED, " ");
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/field.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

void field_set(struct field *field, const char *text)
{
	snprintf(field->text, sizeof(field->text), "%s", text);
}

static bool continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t add(struct field *field, size_t length, int key)
{
	if (length + MB_LEN_MAX >= sizeof(field->text))
		return length;

	size_t added = wcrtomb(field->text + length, key, &(mbstate_t){ 0 });

	return added <= MB_LEN_MAX ? length + added : length;
}

bool field_edit(struct field *field, int key)
{
	size_t length = strlen(field->text);

	if (key == PRESS_BACKSPACE) {
		while (length && continues(field->text[--length]))
			;
	} else if (key == PRESS_CONTROL('w')) {
		while (length && (--length, length && !strchr(" /", field->text[length - 1])))
			;
	} else if (key == PRESS_CONTROL('u')) {
		length = 0;
	} else if (key >= ' ' && key < PRESS_UP) {
		length = add(field, length, key);
	} else {
		return false;
	}
	field->text[length] = '\0';
	return true;
}

void field_draw(const struct field *field, struct pen *pen)
{
	const char *text = field->text;

	while (*text && (continues(*text) || draw_width(pen->theme, text) >= pen_room(pen)))
		text++;
	pen_text(pen, STYLE_BOLD, text);
	pen_text(pen, STYLE_SELECTED, " ");
}

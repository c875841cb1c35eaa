// SPDX-License-Identifier: GPL-2.0-or-later
/* One line of text being typed. Starts as `{ 0 }`. */
#pragma once

#include "ui/terminal.h"

struct field {
	char text[512];
};

void field_set(struct field *field, const char *text);
/* False for a key that neither types nor erases. */
bool field_edit(struct field *field, int key);
/* Draws the text's end, and the cursor. */
void field_draw(const struct field *field, struct pen *pen);

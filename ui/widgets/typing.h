// SPDX-License-Identifier: GPL-2.0-or-later
/* One line of text being typed. Starts as `{ 0 }`. */
#pragma once

#include "ui/term/terminal.h"

struct typing {
	char text[512];
};

void typing_set(struct typing *typing, const char *text);
/* False for a key that neither types nor erases. */
bool typing_edit(struct typing *typing, int key);
/* Draws the text's end, and the cursor. */
void typing_draw(const struct typing *typing, struct pen *pen);

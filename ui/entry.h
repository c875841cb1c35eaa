// SPDX-License-Identifier: GPL-2.0-or-later
/* One line of text being typed. Starts as `{ 0 }`. */
#pragma once

#include "ui/terminal.h"

struct entry {
	char text[512];
};

void entry_set(struct entry *entry, const char *text);
/* False for a key that neither types nor erases. */
bool entry_edit(struct entry *entry, int key);
/* Draws the text's end, and the cursor. */
void entry_draw(const struct entry *entry, struct pen *pen);

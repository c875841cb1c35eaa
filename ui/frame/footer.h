// SPDX-License-Identifier: GPL-2.0-or-later
/* The last line: the keys that matter here, or what is being asked or worked on. */
#pragma once

#include "ui/widgets/typing.h"
#include "ui/frame/keys.h"
#include "ui/frame/ui_state.h"

void footer_draw_keys(struct pen pen, enum scope scope, const struct ui_state *ui);
void footer_draw_search(struct pen pen, const struct typing *typing);
void footer_draw_question(struct pen pen, const char *question);
/* `done` is from 0 to 1. */
void footer_draw_progress(struct pen pen, const char *work, double done);
/* "Enter zoom", and the gap after it. */
void footer_draw_hint(struct pen *pen, const char *key, const char *hint);

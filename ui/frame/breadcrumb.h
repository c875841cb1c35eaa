// SPDX-License-Identifier: GPL-2.0-or-later
/* The breadcrumb: the steps that led to the selection, which Esc takes back. */
#pragma once

#include "ui/term/draw.h"
#include "ui/frame/ui_state.h"

bool breadcrumb_is_needed(const struct ui_state *ui);
void breadcrumb_draw(const struct ui_state *ui, struct pen pen);

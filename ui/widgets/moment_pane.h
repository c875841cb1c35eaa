/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pane about one sample, wait or call: its stack, and its waker's. */
#pragma once

#include "query/timeline/moment.h"
#include "ui/frame/ui_state.h"

/* Takes its rows off the bottom of the area. A `large` one has a line for each frame. */
struct area moment_pane_take(struct area *area, bool large);
/* `otherwise` is shown if no moment was found. */
void moment_pane_draw(const struct moment *moment, const char *otherwise, struct area area,
		      bool large);
/* Tells the UI state which code the moment is about, and whether it has a waker. */
void moment_pane_point(const struct moment *moment, struct ui_state *ui);

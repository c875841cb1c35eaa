/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking the timeline's cursor to one sample, wait or call, or to a wait's waker. */
#pragma once

#include "query/timeline/moment.h"
#include "ui/frame/ui_state.h"

struct place visit_place(const struct moment *moment);
/* Selects that time with a margin on each side; for a sample, one that holds its neighbours. */
void visit_fit_window(struct ui_state *ui, struct window when, bool is_sample);
/* Opens the timeline on that time, with the cursor at the place. Esc there comes back. */
void visit_timeline(struct ui_state *ui, struct window when, struct place place);
/*
 * The next link of the chain: the wait that held up the waker, or else the moment of the wakeup.
 * It says which. If there is no waker to go to, it says why and returns false.
 */
bool visit_find_waker(struct ui_state *ui, const struct moment *wait, struct place *place);

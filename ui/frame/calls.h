/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys about the timed calls of the function under the cursor. */
#pragma once

#include "ui/frame/ui_state.h"

/* Starts or stops timing it. */
void calls_switch_timing(struct ui_state *ui);
/* Narrows to its slowest calls, and opens the Functions view on them. */
void calls_select_slow(struct ui_state *ui, bool against_fast);
/* Says the newest notice that has come since a live run began to time calls. */
void calls_say_notice(struct ui_state *ui);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding when a function was hottest, and when memory peaked. */
#pragma once

#include "ui/frame/ui_state.h"

/* Selects that stretch of time for the function under the cursor, or says why it cannot. */
void peak_select(struct ui_state *ui);
/* Ends the window at the peak of the selected event if that is a level, or else of resident memory.
 */
void peak_select_memory(struct ui_state *ui);

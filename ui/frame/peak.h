// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding when a function was hottest. */
#pragma once

#include "ui/frame/ui_state.h"

/* Selects that stretch of time for the function under the cursor, or says why it cannot. */
void peak_select(struct ui_state *ui);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Every CPU at a glance, where their rows need more than a screen: one column for each. */
#pragma once

#include "ui/widgets/grid.h"

/* Takes its rows off the top of the area. Draws nothing if the grid's rows fit there anyway. */
void cpumap_draw(const struct grid *grid, struct area *area);

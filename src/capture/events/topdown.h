// SPDX-License-Identifier: GPL-2.0-or-later
/* Level 1 of the top-down method: which events a core needs for it, and the formulas over them. */
#pragma once

#include "capture/events/pmu.h"

#define TOPDOWN_NAME "topdown"

/*
 * Fills in a group's members, of which only `typed`, `attr`, `unit` and `scale` are set, and its
 * metrics. Adds nothing if this core PMU lacks the events.
 */
bool topdown_describe(const char *sysfs, const struct pmu *pmu, struct event_group *group,
		      struct error *err);

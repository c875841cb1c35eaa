// SPDX-License-Identifier: GPL-2.0-or-later
/* On a hybrid CPU, perf opens an event once for each core type. This finds those copies. */
#pragma once

#include "capture/perfdata/header.h"

/* The PMU of one core type that it was opened on, as a number; 0 for any other event. */
uint64_t perfdata_hybrid_pmu(const struct perfdata_event *event);
/* Whether they are one event, on different core types. */
bool perfdata_hybrid_are_copies(const struct perfdata_event *a, const struct perfdata_event *b);

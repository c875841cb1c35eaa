// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits one CPU's counts by process, from a snapshot of each group at every context switch. */
#pragma once

#include "capture/counters/instance.h"

struct counter_switches;

/* For one open instance of kind INSTANCE_SWITCHES. NULL with errno. */
struct counter_switches *counter_switches_open(const struct counter_instance *instance,
					       const struct counter_plan *plan, int epoll);
void counter_switches_destroy(struct counter_switches *switches);
/* Once the instance is enabled. */
void counter_switches_start(struct counter_switches *switches);
/* Adds the time slices that have ended to `parts`. Returns how many records were lost. */
uint64_t counter_switches_drain(struct counter_switches *switches, struct counter_parts *parts);
/* The same, with what the task that is running has counted so far. */
uint64_t counter_switches_read(struct counter_switches *switches, struct counter_parts *parts);

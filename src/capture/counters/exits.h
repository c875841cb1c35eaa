// SPDX-License-Identifier: GPL-2.0-or-later
/* Splits a task's counts by process, from what each descendant reports as it exits. */
#pragma once

#include "capture/counters/instance.h"

struct counter_exits;

/* Linux 6.1 and 6.12 take the request and send no report; 7.3 gives such an event no ring. */
bool counter_exits_work(void);
/* For one open instance of kind INSTANCE_EXITS. NULL with errno. */
struct counter_exits *counter_exits_open(const struct counter_instance *instance,
					 const struct counter_plan *plan);
void counter_exits_destroy(struct counter_exits *exits);
/* Adds the reports to `parts`. Returns 0 unless some were lost. */
uint64_t counter_exits_drain(struct counter_exits *exits, struct counter_parts *parts);
/*
 * Takes what the instance has counted, its descendants included. With `settle`, adds to `deltas`
 * all that it holds and that no descendant has claimed.
 */
void counter_exits_hold(struct counter_exits *exits, const struct counter_delta *counted,
			bool settle, struct counter_delta *deltas);

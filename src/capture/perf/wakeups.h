// SPDX-License-Identifier: GPL-2.0-or-later
/* Records who ends each wait, from the tracepoint sched:sched_waking. */
#pragma once

#include "capture/perf_abi.h"
#include "capture/source.h"

struct perf_wakeups;

/*
 * `switches` is the event that takes the waiters' stacks; the wakers' are taken in the same way.
 * Where that is not possible, adds a notice that says why and returns NULL.
 */
struct perf_wakeups *perf_wakeups_open(const struct source_setup *setup,
				       const struct perf_event_attr *switches);
void perf_wakeups_destroy(struct perf_wakeups *wakeups); /* takes NULL */
void perf_wakeups_start(struct perf_wakeups *wakeups);
void perf_wakeups_drain(struct perf_wakeups *wakeups, struct raw_batch *batch, uint64_t now);
/* Follows CPUs that have come online. */
void perf_wakeups_revive(struct perf_wakeups *wakeups);
void perf_wakeups_stop(struct perf_wakeups *wakeups);

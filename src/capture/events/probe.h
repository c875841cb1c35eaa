// SPDX-License-Identifier: GPL-2.0-or-later
/* Tries sampled events on the calling thread, to learn what the PMU takes before a run starts. */
#pragma once

#include "capture/events/event.h"
#include "capture/target/target.h"

/* What to do about a group that the PMU has no room for. */
const char *event_probe_remedy(void);

/* Whether the target may run a guest, in which the hardware takes no precise samples. */
bool event_probe_has_guests(const struct target *target);

/*
 * Changes a complete `attr` so that it opens on `cpus`. `most_precise` picks the highest precise
 * level that opens. Returns whether guests had to be excluded, as while a VM has been given the
 * PMU.
 */
bool event_probe_adjust(struct perf_event_attr *attr, bool most_precise, const struct cpuset *cpus);

/*
 * Fails for a group that opens but can never run on `cpus`, beside the pinned first one. Without
 * `as_groups`, each event takes its turn alone.
 */
bool event_probe_schedule(const struct event_list *events, bool as_groups,
			  const struct cpuset *cpus, struct error *err);

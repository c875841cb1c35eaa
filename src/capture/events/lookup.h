// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up one event's name on this machine's PMUs, for event.c. */
#pragma once

#include "capture/events/pmu.h"

struct event_machine {
	const char *sysfs;
	struct pmu_list pmus;
};

struct event_meaning {
	struct event_spec event; /* `typed` is set only by name= or a wildcard */
	const struct pmu *pmu;	 /* NULL where it opens on any CPU */
	bool shows_pmu; /* other core types lack it, so its name must say where it counts */
};

/* One for each PMU that has the event, or each tracepoint that a wildcard matches. */
struct event_meanings {
	struct event_meaning *at;
	size_t count, capacity;
};

/* `terms` is what stood between the slashes, or NULL. Success gives at least one meaning. */
bool event_lookup(const struct event_machine *machine, const char *name, const char *terms,
		  struct event_meanings *meanings, struct error *err);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the events that were asked for into those that the perf back end opens. */
#pragma once
#include "capture/events/event.h"
#include "capture/perf/set.h"
#include "capture/source.h"

struct perf_plan {
	/* With the greatest stack size. A kind's tag is its event_row's id. */
	VEC(struct perf_kind) kinds;
	VEC(const struct event_spec *) specs; /* one a kind; NULL for that of --off-cpu */
	struct sampler_facts facts;
	uint64_t most_rate; /* the kernel's limit, in Hz */
};

/* Adds the events' rows, and any notices, to setup->batch. */
bool perf_plan_init(struct perf_plan *plan, const struct source_setup *setup,
		    const struct event_list *events, struct error *err);
void perf_plan_deinit(struct perf_plan *plan);
/* "cycles" where that really counts and can be sampled, and otherwise "cpu-clock". */
const char *perf_plan_default_event(void);

// SPDX-License-Identifier: GPL-2.0-or-later
/* What the probes of all functions share: their kind, cost and rings, and the target's tasks. */
#pragma once

#include "capture/calls/cost.h"

struct prober {
	struct probes probes;
	int epoll;
	bool is_before_exec; /* of a launched command */
	/* Of a target of tasks. */
	struct map processes; /* by pid: how many threads it has */
	struct map threads;   /* by tid: its pid */

	/* From prober_prepare(). */
	bool is_prepared, has_uprobes;
	struct uprobes uprobes;
	char *remedy;	    /* without uprobes: how to get them */
	size_t breakpoints; /* that a thread can have */
	uint64_t cost;	    /* of one hit */
};

void prober_init(struct prober *prober, const struct source_setup *setup);
void prober_deinit(struct prober *prober);
/* Maps the rings, and finds out which kind of probe works here and what it costs; once. */
bool prober_prepare(struct prober *prober, struct error *err);
/* Takes a fork, exec or exit. */
void prober_follow(struct prober *prober, const struct raw_event *event);
/* Whether a thread of one of `processes` belongs to the target. */
bool prober_wants_thread(const struct prober *prober, pid_t tid);

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The probes of one function in one file. Uprobes belong to the file, and cover the whole target.
 * Breakpoints have addresses, and cover one process and the children that it forks.
 */
#pragma once

#include "capture/calls/files.h"
#include "capture/calls/plan.h"
#include "capture/calls/prober.h"

struct placement {
	struct prober *prober;
	const struct probe_plan *plan;
	uint32_t function;
	uint64_t bias;	 /* of breakpoints: an address less this is the file's */
	struct map pids; /* of breakpoints */
	uint64_t created;
	struct map callers;	    /* those that have a probe, or cannot have one */
	VEC(struct probe *) probes; /* entries last */
};

/* With breakpoints, in the process `pid`. Call placement_destroy() anyway. */
bool placement_open(struct placement *placement, pid_t pid, struct error *err);
void placement_destroy(struct placement *placement);
bool placement_covers(const struct placement *placement, pid_t pid);
/* Takes a fork, exec or exit. False once it covers no process. */
bool placement_follow(struct placement *placement, const struct raw_event *event);
/* Adds a probe at the return address of a RAW_CALL, if that hit this placement and it has none. */
bool placement_add_caller(struct placement *placement, const struct raw_event *call,
			  struct error *err);

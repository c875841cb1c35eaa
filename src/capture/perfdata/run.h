// SPDX-License-Identifier: GPL-2.0-or-later
/* A perf.data's header as the rows that describe a run. */
#pragma once

#include "capture/perfdata/header.h"
#include "capture/raw.h"

/* Starts as `{ .header = ... }`. */
struct perfdata_run {
	struct perfdata_header *header;
	bool no_arguments;
	uint64_t origin;
	bool splits_core_types; /* an event's copies get rows of their own */
	unsigned rows;		/* of events, so far */
	struct {
		size_t event;  /* the first that has this row */
		uint64_t pmus; /* a bit for each core type that has it */
	} placed[EVENTS_MAX];
};

/*
 * Gives the event a row, and those that are read with it the next ones. While every event can
 * have one, they are in the header's order. False if there is no room.
 */
bool perfdata_run_place(struct perfdata_run *run, struct perfdata_event *event);
/* Adds the rows of the run, its events and its CPUs. `flags` are enum run_flag. */
void perfdata_run_describe(struct perfdata_run *run, struct raw_batch *batch, unsigned flags);

// SPDX-License-Identifier: GPL-2.0-or-later
/* All the sources of one live run, driven as one, and the row that describes the run. */
#pragma once
#include "capture/events/event.h"
#include "capture/source.h"

struct sources {
	VEC(struct source *) all;
	struct target *target;
	uint64_t reading_interval, next_reading, next_check;
	bool early_readings, target_ended;
	struct event_list events;

	struct run_row run;
	const char *backend, *command_line;
	char *cpu_model;
};

/* Opens what the options call for. The target must be resolved. Call sources_deinit() anyway. */
bool sources_open(struct sources *sources, const struct source_setup *setup, struct target *target,
		  struct error *err);
/* Starts them, and sets run.origin. */
bool sources_start(struct sources *sources, struct raw_batch *batch, struct error *err);
/* Drains them, and takes readings if those are due. */
void sources_step(struct sources *sources, struct raw_batch *batch, uint64_t now);
/* Stops them, and adds their last events. `exit_status` is a launched command's, or -1. */
void sources_finish(struct sources *sources, struct raw_batch *batch, int exit_status);
void sources_deinit(struct sources *sources);

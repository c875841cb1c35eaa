// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All the sources of one live run, and the row that describes the run. The drain thread calls
 * sources_drain(), and passes the request that this makes to sources_serve() on the readings
 * thread.
 */
#pragma once
#include <pthread.h>

#include "capture/events/event.h"
#include "capture/source.h"

struct task_events {
	struct raw_event *at;
	size_t count, capacity;
};

/* Work for the readings thread. Starts as `{ 0 }`. */
struct sources_request {
	struct task_events changes;
	struct map blocked; /* tid to pid, for `task_blocked` */
	bool read;	    /* a reading is due */
	uint64_t since; /* nothing that comes of it is dated earlier; 0 if there is no request */
};

struct source_slot {
	struct source *source;
	bool drain_only; /* the readings thread never calls it */
	/* Of the others. The drain thread passes over a source that is being read. */
	pthread_mutex_t lock;
	struct task_events missed; /* the changes that it was not shown for that reason */
};

struct sources {
	VEC(struct source_slot *) all;
	struct source *sampler; /* the back end, which is among them; or NULL */
	struct source *calls;	/* likewise, the source of timed calls */
	struct target *target;
	struct source_shared shared;
	struct event_list events;

	/* The drain thread's. */
	uint64_t reading_interval, next_reading, next_poll;
	bool early_readings;
	bool polls_waits; /* blocked threads are looked up in /proc, so drain often */

	/* The readings thread's, but for run.origin. */
	struct run_row run;
	const char *backend, *command_line;
	char *cpu_model;
};

/* Opens what the options call for. The target must be resolved. Call sources_deinit() anyway. */
bool sources_open(struct sources *sources, const struct source_setup *setup, struct target *target,
		  struct error *err);
/* Takes over a source. False if it is NULL. */
bool sources_add(struct sources *sources, struct source *source, bool drain_only);
/* Starts them, and sets run.origin. */
bool sources_start(struct sources *sources, struct raw_batch *batch, struct error *err);
/* Empties the rings, and adds to the request. False if a source was busy: call it again soon. */
bool sources_drain(struct sources *sources, struct raw_batch *batch, uint64_t now,
		   struct sources_request *request);
/* Does what was requested, and empties the request. Returns as `poll` of struct source_ops does. */
uint64_t sources_serve(struct sources *sources, struct raw_batch *batch,
		       struct sources_request *request);
/* Moves a request to the end of an earlier one. */
void sources_request_move(struct sources_request *to, struct sources_request *from);
/* Stops the sampling at once, in the drain thread. */
void sources_stop_sampling(struct sources *sources);
/*
 * After that, and once the readings thread has ended: stops the rest, and adds their last events.
 * `exit_status` is a launched command's, or -1.
 */
void sources_finish(struct sources *sources, struct raw_batch *batch, int exit_status);
void sources_deinit(struct sources *sources);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threads that are off their CPU, and the samples that their waits become. Starts as `{ 0 }`. */
#pragma once

#include "profile/event_type.h"
#include "resolve/tasks.h"

struct waits {
	bool wanted;  /* the run has the event `off-cpu` */
	bool is_live; /* a switch with neither a CPU nor a state only brings a stack */
	uint8_t event;
	struct map open; /* by tid */
};

void waits_deinit(struct waits *waits);
void waits_begin(struct waits *waits, struct open_segment *segment, struct thread *thread,
		 const struct raw_event *event, const struct trace *trace, uint64_t time);
/* The thread runs again, or is gone. */
void waits_end(struct waits *waits, struct open_segment *segment, uint32_t tid, uint64_t time);
/* A sample shows the thread running: any open wait has missed its end, and is dropped. */
void waits_contradict(struct waits *waits, struct open_segment *segment, uint32_t tid,
		      uint64_t time);
/* Adds what each open wait has lasted so far, so that a thread that never wakes shows too. */
void waits_slice(struct waits *waits, struct open_segment *segment, uint64_t time);

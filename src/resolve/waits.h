/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threads that are off their CPU, and the samples that their waits become. Starts as `{ 0 }`. */
#pragma once

#include "resolve/intervals.h"

struct waits {
	struct intervals open; /* by tid; `detail` is the switch's enum raw_state and a flag */
	struct intervals
		early; /* by tid: wake-ups that found it on its CPU; `detail` is the cause */
	bool is_live;  /* a switch with neither a CPU nor a state only brings a stack */
};

void waits_deinit(struct waits *waits);
void waits_begin(struct waits *waits, const struct activity *activity, bool is_in_call);
/* Records who ended the wait of a RAW_WAKEUP's subject. */
void waits_wake(struct waits *waits, const struct activity *activity);
/* The thread runs again, or is gone. */
void waits_end(struct waits *waits, struct open_segment *segment, uint32_t tid, uint64_t time);
/* A sample shows the thread running: any open wait has missed its end, and is dropped. */
void waits_contradict(struct waits *waits, struct open_segment *segment, uint32_t tid,
		      uint64_t time);
/* Adds what each open wait has lasted so far. */
void waits_slice(struct waits *waits, struct open_segment *segment, uint64_t time);

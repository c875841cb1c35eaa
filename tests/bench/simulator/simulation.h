// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The simulator is sampletop itself, linked so that a simulation can stand in for the back end of
 * perf_event_open. The environment chooses:
 *
 *   TAPE=FILE           alone: an ordinary run, which also writes its raw events to that tape
 *   TAPE=FILE RINGS=N   N busy CPUs whose samples come from the tape: see rings.c
 *   TAPE=FILE BIRTHS=N  a clock that runs ahead, and N short processes a day: see day.c
 *   WORKERS=N           N threads unwind, however few CPUs there are
 */
#pragma once

#include "capture/source.h"
#include "tape.h"

struct simulation {
	struct source source;
	struct tape tape;
	unsigned long number; /* RINGS or BIRTHS */
	uint64_t period;      /* between one CPU's samples */
	uint64_t time;	      /* up to which events were made */
	uint64_t made;	      /* samples or processes */
	uint64_t most_descriptors;
	bool stopped;
	int timer; /* wakes the drain thread, as rings that fill do */
};

void rings_start(struct simulation *simulation, struct raw_batch *batch);
void rings_drain(struct simulation *simulation, struct raw_batch *batch, uint64_t now);
void day_drain(struct simulation *simulation, struct raw_batch *batch, uint64_t now);
/* Removes the JIT maps that are left. */
void day_clean_up(const struct simulation *simulation);

/* Moves the monotonic clock of this whole program on. */
void simulation_skip(uint64_t nanoseconds);
/* The watermark of the last batch that the resolver has finished. */
uint64_t simulation_resolved(void);

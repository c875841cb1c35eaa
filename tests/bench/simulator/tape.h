// SPDX-License-Identifier: GPL-2.0-or-later
/* A file of the raw samples and mappings of one real process, to play again as other processes. */
#pragma once

#include <stdio.h>

#include "capture/raw.h"

/* Above any pid that a kernel gives, so that nothing in /proc is taken for a simulated process. */
#define FIRST_PID 5000000U

struct tape {
	VEC(struct raw_event) mappings, samples; /* they point into the mapped file */
	uint64_t random;
};

/* Appends the batch's mappings and samples. */
void tape_write(FILE *file, const struct raw_batch *batch);
/* Exits if it cannot. */
void tape_load(struct tape *tape, const char *path);
void tape_deinit(struct tape *tape);

/* Starts a process that has the tape's mappings. */
void tape_add_process(const struct tape *tape, struct raw_batch *batch, uint64_t time, uint32_t pid,
		      const char *name);
/* One of its samples, drawn at random. */
struct raw_event tape_draw(struct tape *tape, uint64_t time, uint32_t pid, unsigned cpu,
			   uint64_t weight);
/* Describes the one event that they are samples of. */
void tape_add_event(struct raw_batch *batch, uint64_t frequency);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads that read Python's frames right after each sample.
 *
 * While Python runs, each CPU has one, bound to it, and every sample there signals it. It then
 * takes the CPU from the sampled thread for some microseconds, so the frames have not moved on, and
 * cannot change while they are read. Reading a process can block, so the drain thread never does.
 * The kernel module needs no such threads, as it copies the frames itself.
 */
#pragma once

#include "capture/sources.h"
#include "symbols/runtime/python/sampler.h"

/* Starts as `{ 0 }`, which does nothing. All but `python` is the drain thread's. */
struct frame_readers {
	struct python_sampler *python;
	VEC(struct frame_reader *) all;
	atomic_bool wanted;   /* Python is running; any thread may read this */
	uint64_t last_python; /* when a sample of Python, or its start, was last seen */
};

/*
 * Tells the sampler of the processes in a batch's events from `first` on, and reads the frames of
 * threads whose stacks came from /proc. For whichever thread made the events.
 */
void frame_readers_observe(struct python_sampler *python, const struct raw_batch *batch,
			   size_t first);
/* For the drain thread: does that, and turns the signals on or off. */
void frame_readers_step(struct frame_readers *readers, const struct sources *sources,
			const struct raw_batch *batch, size_t first);
/* Before the sources are destroyed. */
void frame_readers_stop(struct frame_readers *readers);

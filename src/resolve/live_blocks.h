/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sampled blocks and mappings that are not yet freed, by process, within a limit of memory. */
#pragma once

#include "resolve/intervals.h"

/* A part of a mapping that is still there. */
struct live_range {
	uint64_t start, end;
	uint64_t key; /* of the mapping's interval, which its other parts share */
};

/* One program of one process. */
struct heap {
	uint64_t serial;	       /* the process's */
	VEC(uint64_t) blocks;	       /* keys of intervals, whose `detail` is their index here */
	VEC(struct live_range) ranges; /* sorted; their intervals' `detail` is the bytes left */
	uint64_t allocated, mapped;    /* the weights of those two */
	uint64_t peak_allocated, peak; /* the most of the first, and of their sum */
	bool has_ended;

	/* For the notices of allocations.c. */
	uint64_t exec_time; /* while the library has not been heard from since; or 0 */
	uint64_t inherited, growth, file_backed; /* resident bytes */
	bool has_baseline, told_hidden;
};

/* Starts as `{ 0 }`. */
struct live_blocks {
	struct intervals open;
	struct map heaps;     /* by serial */
	size_t ranges, ended; /* in all heaps; and heaps whose process has */
	uint64_t threshold;   /* a lighter block is kept by chance, and then has this weight */
	uint64_t random, mappings;
};

void live_blocks_deinit(struct live_blocks *live);
/* It is created if need be. */
struct heap *live_blocks_heap(struct live_blocks *live, const struct process *process);
/* Takes a RAW_ALLOC or RAW_FREE. */
void live_blocks_apply(struct live_blocks *live, const struct activity *activity);
/* At exec: frees all that the process has, and forgets its heap. */
void live_blocks_clear(struct live_blocks *live, const struct activity *activity);
/* At a process's end: its blocks stay, as leaks. */
void live_blocks_end(struct live_blocks *live, const struct process *process);
/* If the table takes more than `memory`, drops blocks at random, and returns true. */
bool live_blocks_fit(struct live_blocks *live, const struct activity *activity, size_t memory);

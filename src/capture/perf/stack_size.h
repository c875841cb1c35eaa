// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Chooses how much of the stack perf_event_open copies. A ring is charged that size for every
 * sample, so where rings are small it pays to ask for little more than the stacks need.
 */
#pragma once
#include "base/macros.h"

enum {
	STACK_SIZES = 5
};

/* Rising. The last is the kernel's limit. */
extern const uint32_t stack_sizes[STACK_SIZES];

struct stack_size {
	unsigned choice; /* an index into stack_sizes */
	size_t peaks[2]; /* of the needs in this stretch of time, and in the one before */
	uint64_t stretch, stretch_ends;
};

void stack_size_init(struct stack_size *size, uint64_t now);
/* Takes the greatest need since the last call, or 0. Returns whether the choice has changed. */
bool stack_size_step(struct stack_size *size, size_t need, uint64_t now);

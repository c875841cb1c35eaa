// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Chooses how much of the stack perf_event_open copies. A ring is charged that size for every
 * sample, so a smaller one keeps a small ring from filling, and has a large one wake its reader
 * less often.
 */
#pragma once
#include "base/macros.h"

enum {
	STACK_SIZE_LEAST = 8192,
	STACK_SIZE_MOST = 65528, /* the kernel's limit */
};

struct stack_policy {
	unsigned count;
	uint32_t sizes[5];	 /* rising, to STACK_SIZE_MOST */
	unsigned margin_percent; /* over the greatest need seen */
	uint64_t first_stretch;	 /* for how long needs are watched before the size shrinks */
	bool gives_up;		 /* after one cut stack it never shrinks again */
};

/* For rings that whole copies would fill, and for those that they would only wake too often. */
extern const struct stack_policy stack_policy_tight, stack_policy_cautious;

struct stack_size {
	const struct stack_policy *policy;
	unsigned choice; /* an index into its sizes */
	size_t peaks[2]; /* of the needs in this stretch of time, and in the one before */
	uint64_t stretch, stretch_ends;
	bool has_given_up;
};

void stack_size_init(struct stack_size *size, const struct stack_policy *policy, uint64_t now);
/* Takes the greatest need since the last call, or 0. Returns whether the choice has changed. */
bool stack_size_step(struct stack_size *size, size_t need, uint64_t now);
/* Goes back to the greatest size, because the needs seen so far may say nothing of those to come.
 */
void stack_size_restart(struct stack_size *size, uint64_t now);

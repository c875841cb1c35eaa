// SPDX-License-Identifier: GPL-2.0-or-later
/* The samples that stand for time in tasks too short to be sampled. Starts as `{ 0 }`. */
#pragma once

#include "resolve/tasks.h"

struct unsampled {
	uint32_t segment; /* the number, plus 1, of the segment that has `stack` */
	uint32_t stack;
};

/* Adds such a sample, with UNSAMPLED_FUNCTION as its only frame. */
void unsampled_add(struct unsampled *unsampled, struct open_segment *segment, struct thread *thread,
		   const struct raw_event *event, uint64_t time);

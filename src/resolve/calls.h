/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pairs the entries to timed functions with their returns. Starts as `{ 0 }`. */
#pragma once

#include "resolve/intervals.h"

struct calls {
	struct intervals open;
	struct map stacks;     /* the open calls of each thread, by its serial */
	struct map goroutines; /* likewise; these move from thread to thread */
};

void calls_deinit(struct calls *calls);
/* Takes a RAW_CALL or RAW_RETURN; or a fork, exec or exit, after the tasks have. */
void calls_apply(struct calls *calls, const struct activity *activity);
/* Takes a sample or a wait. Returns whether its thread is in a timed call. */
bool calls_see_stack(struct calls *calls, const struct activity *activity);
/* Adds what each open call has lasted so far. */
void calls_slice(struct calls *calls, struct open_segment *segment, uint64_t time);

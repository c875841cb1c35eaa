/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where each thread's stack was last seen to end. perf_event_open copies on past the outermost
 * frame, through the environment or the next thread's stack, and that is often most of a sample.
 * The thread that unwinds notes the tops, and the one that drains then leaves those bytes in the
 * ring.
 */
#pragma once

#include <stdatomic.h>

#include "capture/raw.h"

/* Starts as `{ 0 }`. A note that is lost or torn matches no sample, so there is no lock. */
struct stack_tops {
	struct stack_top {
		_Atomic uint64_t address;
		_Atomic uint64_t proof; /* a hash of the bytes below it, with `can_wait` in bit 0 */
		_Atomic uint64_t deepest; /* the most bytes that its stacks have used lately */
	} by_thread[4096];
};

/*
 * The sample's outermost frame was reached by its first `used` bytes. With `can_wait`, unwinding it
 * read nothing from the process, so its like can be unwound at any later time.
 */
void stack_tops_note(struct stack_tops *tops, const struct raw_event *event, size_t used,
		     bool can_wait);
/*
 * Shortens the sample's stack if the noted top is in it, with the same bytes. Returns whether it is
 * thus known to be whole, and can wait. One that is deeper than the last cannot, since the size of
 * the copies may have to grow.
 */
bool stack_tops_trim(const struct stack_tops *tops, struct raw_event *event);

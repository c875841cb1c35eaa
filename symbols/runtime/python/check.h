/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks Python frames that were read after a sample against the sample's registers and stack. */
#pragma once

#include "symbols/runtime/python/process.h"

/* One call of the interpreter's loop on the sampled stack. */
struct python_loop {
	size_t index;	  /* of its native frame */
	uint64_t sp, top; /* that frame's part of the stack, or 0 */
	/* The words that the sample has of its registers and variables, among others. */
	size_t first_word, word_count;
	size_t register_count; /* so many of the first can be registers; the rest may be stale */

	/* The result: which of the snapshot's frames it ran, and whether further ones are missing.
	 */
	size_t first, count;
	bool unconfirmed;
};

struct python_check {
	VEC(struct python_loop) loops; /* innermost first */
	VEC(uint64_t) words;
	uint64_t time;	     /* the sample's */
	bool is_whole;	     /* the native stack reaches its root */
	bool in_interpreter; /* the innermost native frame is in the interpreter's file */

	size_t beyond; /* the result: frames from this one on lie beyond a cut in the stack */
};

/* Corrects the frames' instruction offsets where the sample knows better. `snapshot` may be NULL.
 */
void python_check_run(struct python_check *check, struct python_snapshot *snapshot);
/* Whether the loop was running this frame. If so, it may correct the frame's offset. */
bool python_loop_confirms(const struct python_check *check, const struct python_loop *loop,
			  struct python_frame *frame, bool by_register);
/* How many outer frames were the same before and after a sample at this time. */
size_t python_snapshot_unchanged(const struct python_snapshot *snapshot, uint64_t time);
/* Whether it was read so soon that the thread has hardly run since the sample, if at all. */
bool python_snapshot_is_prompt(const struct python_snapshot *snapshot, uint64_t time);

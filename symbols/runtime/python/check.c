// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Checks Python frames that were read after a sample against the sample's registers and stack.
 *
 * Each native call of the interpreter's loop runs a group of Python frames. The loop keeps two
 * pointers in registers or on its stack: to its innermost frame, and into that frame's bytecode. A
 * frame that was read late is confirmed if the sample has both, and the second also gives its line.
 * Without that, only the frames that were the same before and after the sample are kept.
 */
#include "symbols/runtime/python/check.h"

#include "base/clock.h"

#define PROMPT (150 * USEC)
/* The loop's pointer is past the current instruction, by at most its inline caches. */
#define INSTRUCTION_MAX 24

bool python_snapshot_is_prompt(const struct python_snapshot *snapshot, uint64_t time)
{
	return snapshot->time - time < PROMPT;
}

size_t python_snapshot_unchanged(const struct python_snapshot *snapshot, uint64_t time)
{
	return snapshot->previous_time <= time ? snapshot->unchanged : 0;
}

static bool loop_has_word(const struct python_check *check, const struct python_loop *loop,
			  uint64_t word)
{
	for (size_t i = 0; i < loop->word_count; i++)
		if (check->words.at[loop->first_word + i] == word)
			return true;
	return false;
}

bool python_loop_confirms(const struct python_check *check, const struct python_loop *loop,
			  struct python_frame *frame, bool by_register)
{
	uint64_t found = 0;
	bool at_start = false;

	if (!loop_has_word(check, loop, frame->address))
		return false;
	for (size_t i = 0; i < (by_register ? loop->register_count : loop->word_count); i++) {
		uint64_t offset = check->words.at[loop->first_word + i] - frame->bytecode;

		/* A pointer to the very start may be one that is kept for jumps. */
		at_start |= !offset && by_register;
		if (!offset || offset > frame->size || offset % 2)
			continue;
		if (offset - frame->offset <= INSTRUCTION_MAX)
			return true;
		found = found ?: offset;
	}
	if (found || at_start)
		frame->offset = (uint32_t)sub_or_zero(found, 2);
	return found || at_start;
}

/* The start of the group that ends before `end`, which is not 0. */
static size_t group_start(const struct python_snapshot *snapshot, size_t end)
{
	size_t start = end - 1;

	while (start && !snapshot->frames[start - 1].is_entry)
		start--;
	return start;
}

/* On a stack that is cut, the end of the group that its outermost loop runs. */
static size_t check_find_cut(const struct python_check *check,
			     const struct python_snapshot *snapshot)
{
	const struct python_loop *outermost =
		check->loops.count ? &check->loops.at[check->loops.count - 1] : NULL;
	size_t end = 0, groups = 0;

	for (size_t i = 0; outermost && i < snapshot->count; i++) {
		const struct python_frame *frame = &snapshot->frames[i];

		if (frame->anchor && outermost->top ? frame->anchor >= outermost->top
						    : groups == check->loops.count)
			break;
		groups += frame->is_entry;
		end = frame->is_entry ? i + 1 : end;
	}
	return end;
}

/*
 * Which frame of the group from `start` to `end` the loop was running, or `end` if none is
 * confirmed. It may have called further ones since the sample.
 */
static size_t loop_find_current(const struct python_check *check, const struct python_loop *loop,
				struct python_snapshot *snapshot, size_t start, size_t end)
{
	uint64_t anchor = snapshot->frames[end - 1].anchor;

	if (anchor && loop->top && (anchor < loop->sp || anchor >= loop->top))
		return end;
	if (snapshot->time == check->time)
		return start;
	/* The two pointers disagree with the frames for a moment in each call and return. */
	if (python_snapshot_is_prompt(snapshot, check->time) &&
	    (loop != check->loops.at || check->in_interpreter || !loop->word_count ||
	     loop_has_word(check, loop, snapshot->frames[start].address)))
		return start;
	for (size_t i = start; i < end; i++)
		if (python_loop_confirms(check, loop, &snapshot->frames[i], true))
			return i;
	/* The stack keeps old pointers into callers, so there only the innermost frame counts. */
	return python_loop_confirms(check, loop, &snapshot->frames[start], false) ? start : end;
}

void python_check_run(struct python_check *check, struct python_snapshot *snapshot)
{
	size_t left = check->loops.count;

	vec_for_each(loop, &check->loops) {
		loop->first = loop->count = 0;
		loop->unconfirmed = false;
	}
	check->beyond = snapshot ? snapshot->count : 0;
	if (!snapshot) {
		if (left)
			check->loops.at[0].unconfirmed = true;
		return;
	}

	bool is_prompt = python_snapshot_is_prompt(snapshot, check->time);
	size_t unchanged = python_snapshot_unchanged(snapshot, check->time);
	size_t end = check->is_whole ? snapshot->count : check_find_cut(check, snapshot);
	size_t cut = end;

	for (; left && end; left--) {
		struct python_loop *loop = &check->loops.at[left - 1];
		size_t start = group_start(snapshot, end);
		size_t current = loop_find_current(check, loop, snapshot, start, end);

		if (current == end) {
			loop->first = CLAMP(snapshot->count - unchanged, start, end);
			loop->count = end - loop->first;
			break;
		}
		loop->first = current;
		loop->count = end - current;
		end = current == start ? start : 0;
	}
	/* A loop that is starting or ending has no frame. */
	if (left && !(is_prompt && left == 1 && !end && check->loops.at[0].index == 0))
		check->loops.at[0].unconfirmed = true;
	if (is_prompt || left < check->loops.count || snapshot->count - unchanged <= cut)
		check->beyond = cut;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Corrects the innermost frames of a stack from what else the sample knows. */
#include "symbols/elf/binary_tables.h"
#include "symbols/unwind/walk.h"

enum {
	/* How far a thread is taken to get between an event and its interrupt. */
	SKID_FRAMES = 4,
	SKID_BYTES = 256,
};

/* Puts `frame` at `at`, in place of `removed` frames. */
static void leaf_splice(struct unwinder *unwinder, struct unwind_result *result, size_t at,
			size_t removed, struct frame frame)
{
	struct frame *frames = unwinder->frames;

	if (!removed && result->count == STACK_MAX_FRAMES) {
		result->count--;
		result->end = STACK_END_TOO_DEEP;
	}
	memmove(frames + at + 1, frames + at + removed,
		(result->count - at - removed) * sizeof(*frames));
	frames[at] = frame;
	result->count += 1 - removed;
}

/* How far before `pc` a call to the function of `callee` returns, within `from`'s function; or -1.
 */
static int leaf_find_call(struct unwinder *unwinder, struct space *space, uint64_t pc,
			  struct frame from, struct frame callee)
{
	for (int back = 0; binary_of(from.module) && back < SKID_BYTES; back++)
		if (calls_lead_to(&unwinder->calls, calls_find(&unwinder->calls, space, pc - back),
				  callee))
			return frames_share_function(
				       from, (struct frame){ from.module, from.offset - back - 1 })
				       ? back
				       : -1;
	return -1;
}

/* The address in the process of a frame that is in the same mapping as `near`; or 0. */
static uint64_t leaf_address(const struct space *space, uint64_t near, struct frame frame)
{
	const struct region *region = space_find(space, near);

	return region && region->module == frame.module ? frame.offset + region->bias : 0;
}

/* The stack is that of the interrupt at `pc`. Since the event, the thread may have called or
 * returned. */
void leaf_make_precise(struct unwinder *unwinder, struct space *space,
		       const struct unwind_input *input, uint64_t pc, struct unwind_result *result)
{
	if (!input->precise_pc || input->precise_pc == pc)
		return;

	struct frame exact = space_frame(space, input->precise_pc, input->time);
	struct frame *frames = unwinder->frames;

	for (size_t i = 0; i < MIN(result->count, SKID_FRAMES); i++) {
		if (frames_share_function(frames[i], exact)) {
			leaf_splice(unwinder, result, 0, i + 1, exact);
			return;
		}
	}
	/* It has returned, and may have made another call since. */
	for (size_t i = 0; i < MIN(result->count, 2); i++) {
		uint64_t at = leaf_address(space, pc, frames[i])
				      ?: leaf_address(space, input->precise_pc, frames[i]);
		int back = at ? leaf_find_call(unwinder, space, at, frames[i], exact) : -1;

		if (back >= 0) {
			frames[i].offset -= (uint64_t)back + 1;
			leaf_splice(unwinder, result, 0, i, exact);
			return;
		}
	}
	leaf_splice(unwinder, result, 0, 0, exact);
	if (result->end == STACK_END_COMPLETE)
		result->end = STACK_END_GUESSED;
}

/* A frame-pointer chain skips the caller of a function that has not set up a frame. */
void leaf_add_link_register(struct unwinder *unwinder, struct space *space,
			    const struct unwind_input *input, struct unwind_result *result)
{
	const struct architecture *arch = unwinder->arch;
	struct frame leaf = unwinder->frames[0];

	if (!arch || !arch->has_link_register || !input->regs || input->regs->is_32bit ||
	    !(input->regs->valid >> arch->return_address & 1) || !binary_of(leaf.module))
		return;

	uint64_t link = input->regs->value[arch->return_address] & arch->code_mask;
	struct frame caller = space_frame(space, link - 1, input->time);
	struct rule rule = unwinder_rule(unwinder, leaf, false);

	if (rule.kind != RULE_OFFSETS ||
	    calls_find(&unwinder->calls, space, link).kind == CALL_NONE)
		return;
	/* It is saved a moment before the frame pointer is set. After a call it points back here.
	 */
	if (rule.saved >> arch->return_address & 1 &&
	    (binary_code_rule(binary_of(leaf.module), leaf.offset, false).kind != RULE_OFFSETS ||
	     frames_share_function(leaf, caller)))
		return;
	leaf_splice(unwinder, result, 1, 0, caller);
}

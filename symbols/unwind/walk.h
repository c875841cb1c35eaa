// SPDX-License-Identifier: GPL-2.0-or-later
/* The state of one stack's unwinding, which the files of this folder share. */
#pragma once

#include "symbols/arch/arch.h"
#include "symbols/unwind/calls.h"
#include "symbols/unwind/rule_cache.h"
#include "symbols/unwind/stack_copy.h"
#include "symbols/unwind/stack_pages.h"

/* A runtime's frame, which calls native frame `index`. */
struct placed_frame {
	struct frame frame;
	uint32_t index, order;
};

/* The frames that a walk has passed. With no arrays, they are only counted. */
struct frame_list {
	struct frame *frames;
	uint64_t *sps; /* the stack pointer in each of them */
	size_t count;
};

static inline void frame_list_add(struct frame_list *list, struct frame frame, uint64_t sp)
{
	if (list->frames) {
		list->frames[list->count] = frame;
		list->sps[list->count] = sp;
	}
	list->count++;
}

struct unwinder {
	const struct architecture *arch;
	struct rule_cache rules;
	bool is_stepwise;	  /* it does without plain.c: what tests compare that with */
	struct stack_room *rooms; /* one for each stack of a group */
	/* The frames of the stack that is being finished, which are in one of those. */
	struct frame *frames;
	uint64_t *sps;
	VEC(struct placed_frame) placed;
	struct calls calls;
	struct stack_pages pages;
};

/* It is copied to try a step. */
struct walk {
	struct unwinder *unwinder;
	const struct architecture *arch;
	const struct unwind_input *input;
	struct space *space;
	const struct region *region; /* that of the last address, which the next often shares */
	struct stack_copy stack;
	struct regs regs;
	uint64_t return_slot;	   /* where the last return address was read; 0 for a register */
	uint64_t runtime_state[4]; /* for runtime_ops.step(); zeros at the leaf */
	unsigned searches;	   /* how many more searches of the stack it may make */
	bool interrupted;  /* the pc is where the thread was stopped, not a return address */
	bool sp_is_loose;  /* a frame pointer does not tell it on arm64: it may be too low */
	bool off_the_copy; /* a signal had interrupted another stack, which was not copied */
	bool fake_return;  /* the return address is 0 or a function's start, as in a coroutine */
	bool is_at_top;	   /* a rule said that there is no caller */
	bool guessed;	   /* a step could not be confirmed */
};

/* A step's result, where the walk goes on. */
#define GO_ON STACK_END_COUNT

/* Whether the walk ended for want of stack bytes, and not for a wrong step. */
static inline bool walk_ran_out(enum stack_end end)
{
	return end == STACK_END_COPY_CUT || end == STACK_END_ABSENT_PAGE || end == STACK_END_SHED ||
	       end == STACK_END_SIGNAL_STACK;
}

static inline struct call_site walk_call_site(const struct walk *walk, uint64_t address)
{
	return calls_find(&walk->unwinder->calls, walk->space, address & walk->arch->code_mask);
}

/* unwinder.c */
struct rule unwinder_rule(struct unwinder *unwinder, struct frame frame, bool after_call);
/* Goes on until the stack ends, or the list has `most` frames. */
enum stack_end walk_until(struct walk *walk, struct frame_list *list, size_t most);

/*
 * plain.c: as walk_until() for each of these walks of one unwinder, but each stops before its first
 * frame that needs a check or a lookup.
 */
void walks_pass_plain_frames(struct walk *const *walks, struct frame_list *const *lists,
			     size_t count, size_t most);

/* step.c: each moves to the caller by one kind of rule, and does not check what it finds there. */
enum stack_end walk_by_offsets(struct walk *walk, const struct rule *rule);
/* `cfa` is 0, or stands for the result of the program's own expression. */
enum stack_end walk_by_program(struct walk *walk, const struct rule_program *program, uint64_t cfa);
enum stack_end walk_by_frame_pointer(struct walk *walk, enum stack_end otherwise);
enum stack_end walk_out_of_signal(struct walk *walk);

/* confirm.c: steps that are checked. The walk is in `frame`. */
enum stack_end walk_by_inference(struct walk *walk, const struct rule *rule, struct frame frame);
enum stack_end walk_without_rule(struct walk *walk, const struct rule *rule, struct frame frame,
				 enum stack_end otherwise);
/* Looks for another way out, after the frame's rule led to `failed`, which ended with `end`. */
enum stack_end walk_recover(struct walk *walk, struct frame frame, const struct walk *failed,
			    enum stack_end end);

/* leaf.c: corrections to the innermost frames, which add one frame at most. */
void leaf_make_precise(struct unwinder *unwinder, struct space *space,
		       const struct unwind_input *input, uint64_t pc, struct unwind_result *result);
void leaf_add_link_register(struct unwinder *unwinder, struct space *space,
			    const struct unwind_input *input, struct unwind_result *result);

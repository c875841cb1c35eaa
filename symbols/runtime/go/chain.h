/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Go's frame-pointer chains: checks one, and puts back the callers that it skips. */
#pragma once

#include "symbols/elf/binary.h"
#include "symbols/elf/go.h"
#include "symbols/runtime/runtime.h"

/* What is known of one process. */
struct go_process {
	struct binary *binary;
	const struct go_table *table;
	struct map call_sites; /* a function and its callee, to where it calls that */
	struct map enclosing;  /* a closure's start, to the function that defines it */
	struct map cgo_calls;  /* to struct cgo_call */
};

/* Return addresses in the process, innermost first. */
struct go_chain {
	const void *addresses; /* not aligned */
	size_t count;
};

/* The Go function of a frame, or NULL. */
const struct go_function *go_frame_function(const struct go_process *go, struct frame frame);
bool go_function_is(const struct go_process *go, const struct go_function *function,
		    const char *name);
/* Whether the thread has left its goroutine for good there, which makes it a stack's root. */
bool go_function_leaves_goroutine(const struct go_process *go, const struct go_function *function);
/*
 * Adds the chain's frames to a stack that ends where it was switched, and says how it then ends.
 * A chain that does not lead through Go code to a root adds nothing, and gives STACK_END_NO_RULE.
 */
enum stack_end go_chain_append(struct runtime *runtime, struct runtime_stack *stack,
			       struct go_chain chain);
/* Where the last frame runs a closure on the system stack, adds the function that defines that. */
bool go_chain_add_closure_owner(struct runtime *runtime, struct runtime_stack *stack);

static inline uint64_t go_chain_at(struct go_chain chain, size_t index)
{
	uint64_t address;

	memcpy(&address, (const char *)chain.addresses + 8 * index, 8);
	return address;
}

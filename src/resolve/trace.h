/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's whole stack, user and kernel parts joined, and its id in the open segment. */
#pragma once

#include "capture/raw.h"
#include "resolve/open_segment.h"

struct trace {
	VEC(struct frame) frames; /* outermost first */
	enum stack_end end;
	size_t stack_used;
	unsigned flags; /* enum unwind_flag */
};

struct trace_step {
	struct frame frame;
	uint64_t hash; /* of the stack up to here */
	uint32_t id, stack;
};

/* Remembers a thread's previous stack, most of which its next one shares. Starts as `{ 0 }`. */
struct trace_memo {
	uint32_t segment; /* its number plus 1 */
	enum stack_end end;
	VEC(struct trace_step) steps;
};

/* Sets the trace to the user part. Safe in any thread, as unwinder_run() is. */
void trace_unwind(struct trace *trace, struct unwinder *unwinder, enum arch arch,
		  struct space *space, const struct raw_event *event);
/* Adds the rest of a sample that is not a guest's: the kernel's frames, or a lone address. */
void trace_finish(struct trace *trace, struct symbols *symbols, struct space *space,
		  const struct raw_event *event);
/* The stack's id. The memo then lists its frames' ids. */
uint32_t trace_intern(const struct trace *trace, struct open_segment *segment,
		      struct trace_memo *memo);
/* What the frames of the memo's stack say together; the innermost wait wins. */
struct function_class trace_class(const struct trace_memo *memo,
				  const struct open_segment *segment);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's whole stack, user and kernel parts joined, and its id in the open segment. */
#pragma once

#include "capture/raw.h"
#include "resolve/open_segment.h"

struct trace {
	VEC(struct frame) frames; /* outermost first */
	enum stack_end end;
	uint64_t hint; /* the hash of the user part, for trace_prefetch() */
	size_t stack_used;
	unsigned flags; /* enum unwind_flag */
};

struct trace_job {
	struct trace *trace;
	struct space *space;
	const struct raw_event *event;
};

/*
 * Sets up to UNWIND_GROUP_MAX traces to the user parts of their events. Safe in any thread, as
 * unwinder_run() is.
 */
void traces_unwind(const struct trace_job *jobs, size_t count, struct unwinder *unwinder,
		   enum arch arch);
/* Adds the rest of a sample that is not a guest's: the kernel's frames, or a lone address. */
void trace_finish(struct trace *trace, struct symbols *symbols, struct space *space,
		  const struct raw_event *event);
/* Starts to fetch what trace_intern() will probably need, a few samples from now. */
void trace_prefetch(const struct trace *trace, const struct open_segment *segment);
/* The stack's id. */
uint32_t trace_intern(const struct trace *trace, struct open_segment *segment);
/* What the frames of such a stack say together; the innermost wait wins. */
struct function_class trace_class(const struct open_segment *segment, uint32_t stack);

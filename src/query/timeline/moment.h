/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one thread was doing at some time: its stack, and for a wait or a call all of that. */
#pragma once

#include "query/timeline/spans.h"

struct moment_frame {
	const char *function, *module;
	uint8_t kind; /* enum site_kind */
	bool inlined;
};

struct moment_stack {
	VEC(struct moment_frame) frames; /* innermost first */
	size_t own;			 /* the frame that the span is named after */
	bool is_cut;
};

/* Starts as `{ 0 }`. */
struct moment {
	bool found;
	uint64_t serial;
	const char *thread; /* "logger (413)" */
	unsigned state, level;
	struct window when; /* the whole wait or call, or the sample's time */
	bool is_whole;	    /* both ends of the wait or call were seen */
	uint32_t samples;   /* that have this stack */
	uint16_t cpu;
	struct moment_stack stack;

	struct {
		const char
			*name; /* a function, or "[timer]" and so on; NULL if none was recorded */
		bool is_task;
		uint64_t time, serial;
		const char *thread;
		struct moment_stack stack;
	} waker;
	struct arena arena;
};

enum {
	MOMENT_WAITS = ((1 << WAIT_COUNT) - 1) & ~(1 << SPAN_RUNNING)
};

struct moment_search {
	uint64_t serial;
	struct window window;
	unsigned states; /* a bit for each; running, calls and waits do not mix */
	unsigned level;
	const char *function; /* of running stacks, those that end in this come first; or NULL */
};

/* The stack, wait or call that takes most of the window. False if cancelled. */
bool moment_find(struct moment *moment, const struct query *query,
		 const struct moment_search *search);
/* The wait in which the waker of `wait` spent much of that one, whatever the filter's terms are. */
bool moment_find_cause(struct moment *cause, const struct query *query, const struct moment *wait);
/* Leaves it empty. */
void moment_deinit(struct moment *moment);

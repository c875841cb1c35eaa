/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread at one moment: the wait and the timed calls that it is in, with their stacks and the
 * waker. To follow a chain of waits, ask moment_last_wait() about a waker's thread and time.
 *
 * These read only the segments that those intervals touch. Of the query's filter they use only what
 * hides frames.
 */
#pragma once

#include "query/query.h"

/* A thread and its stack. */
struct moment_place {
	uint64_t serial;	  /* 0 if the thread is not known */
	struct key_value thread;  /* "worker (412)", and how to narrow to it */
	struct site site;	  /* the function that was called, waited or woke */
	const struct site *stack; /* the frames that the filter shows, innermost first */
	size_t depth;
};

struct moment_interval {
	const char *kind; /* "call", or the kind of wait */
	uint64_t start, duration;
	bool is_call, is_open, is_untimed, is_cut; /* as in struct whole_interval */
	struct moment_place place;

	/* Of a wait. */
	const char *waker_name; /* a function, or "[timer]", "[preempted]"... */
	bool has_waker;		/* the two below are known */
	uint64_t woken;
	struct moment_place waker; /* its serial is 0 for an interrupt or a timer */
};

/* Starts as `{ 0 }`, and owns its strings. */
struct moment {
	VEC(struct moment_interval) intervals; /* the wait first, then the calls, innermost first */
	struct arena arena;
};

/* These replace what it held, and are false if cancelled. */
bool moment_at(struct moment *moment, const struct query *query, uint64_t serial, uint64_t time);
/* The thread's last wait that ended by then, other than one for a CPU; or nothing. */
bool moment_last_wait(struct moment *moment, const struct query *query, uint64_t serial,
		      uint64_t time);
void moment_deinit(struct moment *moment);

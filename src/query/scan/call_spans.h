/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The times that a term about calls selects: each thread's outermost slow or fast calls of one
 * function. Which calls are slow depends on the whole profile, and on no other part of the filter.
 */
#pragma once

#include "query/query.h"

struct call_spans {
	uint64_t limit;	  /* the least duration of a slow call */
	uint64_t untimed; /* calls of the function, which are neither slow nor fast */
	/* In Go, where a thread runs other goroutines during a call: the function's id. Else 0. */
	uint64_t go_function;
	bool is_known; /* the profile has a call of the function */

	/* The rest is private. */
	unsigned holders;
	uint64_t key, revision;
	struct map threads; /* by serial */
	size_t size;
	struct call_spans *next;
};

/* Cached until the profile changes. NULL if cancelled. */
struct call_spans *call_spans_get(const struct query *query, const struct filter_term *term);
void call_spans_release(struct call_spans *spans); /* takes NULL */

/* Whether the thread was then in a selected call with at most `depth` timed calls around it. */
bool call_spans_hold(const struct call_spans *spans, uint64_t serial, uint64_t time,
		     uint16_t depth);

struct call_sum {
	uint64_t calls, time, limit;
	uint64_t untimed; /* in the whole profile */
	bool is_of_go;
};

/*
 * Of the calls that the query's newest term about them selects, in its window and threads. Their
 * time is cut to the window. False if cancelled.
 */
bool call_spans_sum(const struct query *query, struct call_sum *sum);

/* For the cache, which holds a list of them. */
void call_spans_drop_list(struct call_spans **list);
size_t call_spans_list_size(const struct call_spans *list);

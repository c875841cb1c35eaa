/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The selected calls of each timed function: counts, percentiles and a histogram. */
#pragma once

#include "query/distribution.h"
#include "query/query.h"

enum {
	/* Ten for each power of ten from 10 ns on, and one for all below that. */
	CALL_BUCKETS = 1 + 10 * 14
};

struct timed_function {
	struct site site;
	uint64_t calls;	  /* all that overlap the window */
	uint64_t untimed; /* those whose start or return was not seen */
	uint64_t open;	  /* those that had not returned */
	uint64_t timed;	  /* the rest, which the durations are of */
	struct cell total, least, p50, p90, p99, greatest;
	uint64_t buckets[CALL_BUCKETS];

	/* Of its probes, in any thread. */
	uint64_t probe_hits, probe_cost;
	const char *problem; /* why it is no longer timed, or NULL */
};

/* It owns its strings. */
struct call_table {
	VEC(struct timed_function) functions; /* the greatest total first */
	struct arena arena;
};

/* False if cancelled. Either way it needs call_table_deinit(). */
bool call_table_build(struct call_table *table, const struct query *query);
void call_table_deinit(struct call_table *table);

struct call_histogram {
	size_t count;
	uint64_t bounds[CALL_BUCKETS + 1]; /* bucket i is from bounds[i] up to bounds[i + 1] */
	uint64_t calls[CALL_BUCKETS];
	uint64_t most; /* the greatest of those */
};

/* From the shortest call to the longest, in the finest round steps that give at most that many. */
struct call_histogram call_histogram(const struct timed_function *function, size_t most_buckets);

/* Fails unless the profile has timed the function of each of the filter's terms about calls. */
bool calls_check_filter(const struct profile *profile, const struct filter *filter,
			struct error *err);

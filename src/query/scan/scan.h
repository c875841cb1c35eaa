/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Iterates over the samples that a query selects:
 *
 *	struct scan scan;
 *
 *	scan_init(&scan, query, 0);
 *	while (scan_next_segment(&scan))
 *		for (const struct sample_row *sample; (sample = scan_next(&scan));)
 *			... scan.segment, scan.weight, scan_leaf(&scan, sample) ...
 *	if (!scan_finish(&scan))
 *		... cancelled ...
 *
 * For an event that is a level, the samples are its parts at the end of the window.
 *
 * A segment's samples, stacks, frames, locations and functions may be in memory only while a scan
 * is in it (see recording/swap.h), so keep no pointer to them or to their text.
 */
#pragma once

#include "query/scan/level_sum.h"
#include "query/scan/paths.h"
#include "query/scan/steps.h"

enum scan_flag {
	SCAN_ALL_EVENTS = 1 << 0, /* but levels */
	SCAN_MEMBERS = 1 << 1,	  /* also the members of the event's group */
	SCAN_PATHS = 1 << 2,	  /* `path_of` and scan_leaf() will be used */
	SCAN_LINES = 1 << 3,	  /* the same, with a site for each line */
	/*
	 * Equal samples may be merged into one (see `samples`), which is far faster. They are equal
	 * in event, kind of wait and time step; in path, with the flags above; and in what the
	 * flags below add.
	 */
	SCAN_MERGED = 1 << 4,
	SCAN_THREADS = 1 << 5, /* and their modes, and whether they hold the GIL */
	SCAN_CPUS = 1 << 6,
	SCAN_LEAVES = 1 << 7,	     /* of a path, they need to agree in scan_leaf() only */
	SCAN_LEVEL_CHANGES = 1 << 8, /* a level's own rows, which raise and lower it */

	/* The scans of the views of processes and CPUs, which scan_prepare() makes fast. */
	SCAN_PROCESSES = SCAN_MERGED | SCAN_THREADS,
	SCAN_PROCESSES_BY_CPU = SCAN_PROCESSES | SCAN_CPUS,
	SCAN_LEAVES_BY_CPU = SCAN_MERGED | SCAN_PATHS | SCAN_LEAVES | SCAN_CPUS,
};

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_NO,
	VERDICT_YES
};

struct site_verdict {
	bool known, hidden;
	bool in_module; /* it passes every FILTER_MODULE and FILTER_FILE term */
	uint32_t holds; /* as in `path_holds` */
};

struct scan_sum {
	uint64_t samples, weight;
};

struct scan {
	const struct segment *segment;
	uint64_t weight;  /* of the last sample; a slice's is cut to the window */
	uint64_t samples; /* how many it stands for */
	struct paths *paths;
	const uint32_t *path_of; /* by the segment's stack id */
	bool cancelled;
	struct steps steps; /* may be set after scan_init() */

	/* After scan_count_stacks(): the ids of those with samples, and their sums, by id. */
	VEC(uint32_t) stacks;
	VEC(struct scan_sum) stack_sums;

	/* The rest is private. */
	const struct query *query;
	const struct sample_row *next, *end, *limit; /* `end` moves to `limit` in stretches */
	const uint32_t *count;			     /* of `next`, while that is in the digest */
	const struct digest *digest;
	size_t next_segment, next_block;
	uint64_t events;
	uint64_t slices; /* a bit for each event of the segment whose samples are slices */
	unsigned flags, waits;
	bool picks_tasks, picks_stacks, picks_cpus;
	bool one_by_one;		/* no cached verdict spares a sample scan_filter_sample() */
	VEC(struct call_spans *) calls; /* of each term about them */
	double cycle_time; /* unless 0: turns the weights of instants into nanoseconds */
	bool sums_level;
	const struct segment *level_segment;
	struct level_sum level;
	bool has_pin; /* of `segment` */
	bool whole;   /* every sample up to `end` passes, if its event does */
	bool covered; /* they all lie in the window */
	bool plain;   /* the filter has no term that drops samples */
	VEC(uint8_t) thread_verdicts;
	VEC(struct site_verdict) sites;
	VEC(uint8_t) path_verdicts;
	VEC(uint32_t)
	path_holds; /* a bit for each FILTER_FUNCTION term that a path's frames match */
};

void scan_init(struct scan *scan, const struct query *query, unsigned flags);
/* Frees it. False if it was cancelled. */
bool scan_finish(struct scan *scan);
bool scan_next_segment(struct scan *scan);
/* Goes to the segment at this index. False if it has nothing for the scan, or that is cancelled. */
bool scan_enter_segment(struct scan *scan, size_t index);
/*
 * Between segments: if the paths have outgrown the profile's memory, forgets them and returns true.
 * Their numbers are then used anew, so drop whatever you keep by path. Sites keep their numbers.
 */
bool scan_trim_paths(struct scan *scan);
/* Whether that would forget them. */
bool scan_paths_are_full(const struct scan *scan);
/* Takes all the samples of the segment just entered, and returns their weight. */
uint64_t scan_count_stacks(struct scan *scan);
/* Takes the samples of the segment just entered one by one, if any lie on both sides of `time`. */
void scan_split_at(struct scan *scan, uint64_t time);
/* Calls the query's `progress` during slow work. If false, the scan is cancelled. */
bool scan_go_on(struct scan *scan);
/* Fills the caches that the first scan of each kind needs. False if it was cancelled. */
bool scan_prepare(const struct query *query);
/* For scan_next(). */
bool scan_next_block(struct scan *scan);
bool scan_filter_sample(struct scan *scan, const struct sample_row *sample);

static inline bool scan_is_slice(const struct scan *scan, const struct sample_row *sample)
{
	return scan->slices >> sample->event & 1;
}

/* The same, with a fast path for threads and stacks whose result is cached. */
static inline bool scan_takes(struct scan *scan, const struct sample_row *sample)
{
	unsigned verdict = VERDICT_YES;

	if (!scan->covered || scan->one_by_one || sample->wait)
		return scan_filter_sample(scan, sample);
	if (scan->picks_tasks)
		verdict = scan->thread_verdicts.at[sample->thread];
	if (scan->picks_stacks && verdict == VERDICT_YES)
		verdict = scan->path_verdicts.at[scan->path_of[sample->stack]];
	return verdict ? verdict == VERDICT_YES && scan->waits & 1
		       : scan_filter_sample(scan, sample);
}

static inline const struct sample_row *scan_next(struct scan *scan)
{
	while (scan->next < scan->end || scan_next_block(scan)) {
		const struct sample_row *sample = scan->next++;

		scan->weight = sample->weight;
		scan->samples = scan->count ? *scan->count++ : 1;
		if (scan->events >> sample->event & 1 && (scan->whole || scan_takes(scan, sample)))
			return sample;
	}
	return NULL;
}

/* Adds the last sample's weight to its step, or to all the steps that a slice lasted through. */
static inline void scan_spread(struct scan *scan, const struct sample_row *sample,
			       uint64_t *weights)
{
	struct steps *steps = &scan->steps;

	if (scan_is_slice(scan, sample) && !scan->count)
		strip_spread(weights, steps->count, steps->window,
			     strip_reading(sample->time, sample->weight), sample->weight);
	else
		weights[steps_seek(steps, sample->time)] += scan->weight;
}

/* Whether the filter leaves this site of scan->paths out of stacks. */
bool scan_hides(struct scan *scan, uint32_t site);
/* The innermost frame that is not hidden. Its strings last until the profile changes. */
struct site scan_leaf(struct scan *scan, const struct sample_row *sample);
/* The same for a path, as a place in paths->sites. */
uint32_t scan_leaf_site(struct scan *scan, uint32_t path);

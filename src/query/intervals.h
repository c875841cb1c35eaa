/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Iterates over whole waits and timed calls, joined from their slices:
 *
 *	struct interval_scan intervals;
 *
 *	interval_scan_init(&intervals, query, INTERVALS_WAITS | INTERVALS_CALLS);
 *	for (const struct whole_interval *one; (one = interval_scan_next(&intervals));)
 *		... one->duration, interval_scan_site(&intervals, one->site)->function ...
 *	if (!interval_scan_finish(&intervals))
 *		... cancelled ...
 *
 * It gives those that overlap the query's window and pass its terms, whatever its event is. They
 * come in the order of their ends, so a call follows the calls that it made; only an open one may
 * come late.
 */
#pragma once

#include "query/scan/scan.h"
#include "query/tree/waiters.h"

enum interval_scan_flag {
	INTERVALS_WAITS = 1 << 0,
	INTERVALS_CALLS = 1 << 1,
	INTERVALS_WAKERS = 1 << 2, /* fill in `waker` */
	INTERVALS_LINES = 1 << 3,  /* as SCAN_LINES */
	/* Paths stay valid until the next query. Without this, only until `trims` changes. */
	INTERVALS_KEEP_PATHS = 1 << 4,
	INTERVALS_NO_IDLE = 1 << 5, /* leave out the waits in which idle threads wait for work */
};

struct waker {
	bool known;
	uint8_t cause; /* enum wakeup_cause */
	uint64_t time; /* from then until the wait's end, the thread was runnable */
	/* For an interrupt or a timer, the thread is the one that it happened to interrupt. */
	const struct segment *segment;
	uint32_t thread; /* a row of that segment, or 0 */
	uint32_t path;	 /* its stack */
	uint32_t site;	 /* its function, chosen as a wait's is */
};

struct whole_interval {
	uint64_t start, duration; /* not cut to the window */
	uint64_t weight;	  /* the part of it in the window */
	uint64_t serial;	  /* of its thread */
	/* Its last slice, with its thread, CPU, kind of wait and depth. Use `path` for its stack.
	 */
	const struct segment *segment;
	struct sample_row slice;
	uint32_t slices; /* in the window */
	uint32_t path;	 /* in scan.paths */
	uint32_t site;	 /* the timed function, or the one that asked to wait */
	bool is_call;
	bool is_open;	 /* it had not ended when the profile last saw it */
	bool is_untimed; /* a call that ended unseen, so `duration` means nothing */
	bool is_cut;	 /* its start is not in the profile */
	struct waker waker;
};

/* It points into itself, so it must not move. */
struct interval_scan {
	struct scan scan;     /* for `paths`, `cancelled` and scan_hides() */
	uint64_t only_thread; /* a serial; may be set after interval_scan_init() */
	size_t trims;	      /* how often the paths have been numbered anew */
	struct waiters waiters;

	/* The rest is private. */
	struct query query;
	struct filter filter; /* without the window */
	struct window window;
	unsigned flags;
	uint64_t calls;	     /* a bit for the event of calls */
	uint64_t idle_waits; /* left out */
	size_t next_segment;
	const struct segment *segment;
	const struct sample_row *next, *end;
	struct map open; /* struct open_interval, by slice_key() */
	VEC(struct whole_interval) abandoned;
	struct wakeups *wakeups;
	struct map waker_sites; /* by path: its site plus 1 */
	struct map thread_names;
	struct arena arena;
	struct whole_interval current;
};

void interval_scan_init(struct interval_scan *intervals, const struct query *query, unsigned flags);
/* Valid until the next call. NULL at the end. */
const struct whole_interval *interval_scan_next(struct interval_scan *intervals);
/* Frees it. False if it was cancelled. */
bool interval_scan_finish(struct interval_scan *intervals);

/* The site may move at the next interval. Its strings last until the next query. */
static inline const struct site *interval_scan_site(const struct interval_scan *intervals,
						    uint32_t site)
{
	return &intervals->scan.paths->sites.at[site];
}

/*
 * What ended a wait: a function; "[sshd]" for a thread whose stack is not known; or "[timer]",
 * "[interrupt]", "[preempted]" and so on. It lasts as long as the scan.
 */
const char *interval_scan_waker_name(struct interval_scan *intervals,
				     const struct whole_interval *wait);

/* Adds a note on what INTERVALS_NO_IDLE has left out, if anything. */
void interval_scan_note_idle(const struct interval_scan *intervals, struct sheet *sheet);

/* Whether `duration` is all of it. */
static inline bool interval_is_timed(const struct whole_interval *interval)
{
	return !interval->is_open && !interval->is_untimed && !interval->is_cut;
}

/* Whether the waker is a thread's own code, so that its `thread` and `site` name it. */
static inline bool waker_is_task(const struct waker *waker)
{
	return waker->known && waker->cause == WAKEUP_TASK;
}

/* The same in every refresh. */
static inline uint64_t interval_id(const struct whole_interval *interval)
{
	return map_mix(map_mix(interval->serial, interval->start),
		       (uint64_t)interval->slice.depth << 1 | interval->is_call);
}

/* "call", or the kind of wait. */
static inline const char *interval_kind(const struct whole_interval *interval)
{
	return interval->is_call ? "call" : key_wait_name(interval->slice.wait);
}

/* Why the profile has no wakers, or NULL if it has them. It lasts until the profile changes. */
const char *intervals_why_no_wakers(const struct profile *profile);
/* Where it has them: why some waits may have none, or NULL. */
const char *intervals_why_some_lack_wakers(const struct profile *profile);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads samples, waits and timed calls as spans: what a thread did from one time to another. */
#pragma once

#include "query/tree/waiters.h"

/* A waiting thread's state is its enum wait_kind. WAIT_CPU is runnable. */
enum {
	SPAN_RUNNING = WAIT_NONE,
	SPAN_CALL = WAIT_COUNT,
	SPAN_STATES
};

/* A thread has one level for its states, and then one for each depth of timed calls. */
enum {
	SPAN_LEVELS = 4
};

struct span {
	uint64_t from, to;
	uint64_t time;	     /* in its state: less than its length only where spans were merged */
	uint32_t label;	     /* in struct span_labels */
	uint32_t count : 28; /* the samples in it, or the waits or calls that begin in it */
	uint32_t state : 4;
};

struct span_label {
	const char *function, *module;
};

/* The functions that spans are named after. Label 0 is none. Starts as `{ 0 }`. */
struct span_labels {
	VEC(struct span_label) all;
	struct map ids;
	struct arena arena;
};

void span_labels_deinit(struct span_labels *labels);

/* The events that spans come from. */
struct span_events {
	int running, waits, calls; /* each is an event's index, or -1 */
	uint64_t period;	   /* the time between samples; 0 if they do not measure time */
};

struct span_events span_events_of(const struct query *query);

/* `level` is below SPAN_LEVELS. Each thread's spans of one level come in order. */
typedef void span_sink(void *context, const struct span *span, const struct sample_row *sample,
		       unsigned level);

struct span_reader {
	struct scan scan;
	struct span_events events;

	/* The rest is private. */
	struct query query;
	struct filter filter;
	struct span_labels *labels;
	uint64_t sample_gap, wait_gap; /* the longest gap before each that counts as running */
	struct waiters waiters;
	struct map places; /* by a thread's serial: its place in `threads`, plus 1 */
	VEC(struct thread_progress) threads;
	VEC(uint32_t) site_labels;
	/* Of the current segment: by thread, by stack, and by wakeup. */
	VEC(uint32_t) thread_places, stack_labels, next_wakeups;
};

/* Spans may reach outside the query's window. The reader must not move. */
void span_reader_init(struct span_reader *reader, const struct query *query,
		      struct span_labels *labels);
/* Frees it. False if it was cancelled. */
bool span_reader_finish(struct span_reader *reader);
/* Enters the profile's segment of that index. False if it has nothing to read. */
bool span_reader_enter(struct span_reader *reader, size_t index);
void span_reader_read(struct span_reader *reader, span_sink *sink, void *context);

/* "logger (413)", for a thread or a process. It lasts as long as the arena. */
const char *span_task_title(struct arena *arena, const char *name, uint32_t id);
/* "running", "runnable", "call", or the kind of wait. */
const char *span_state_name(unsigned state);

static inline uint64_t span_overlap(const struct span *span, struct window window)
{
	return sub_or_zero(MIN(span->to, window.to), MAX(span->from, window.from));
}

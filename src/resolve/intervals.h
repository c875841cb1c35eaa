/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The open intervals of one event: waits, timed calls or live allocations. The table pairs each
 * start with its end by a key, keeps its stack meanwhile, and turns it into samples.
 */
#pragma once

#include "profile/event_type.h"
#include "resolve/tasks.h"

/* A raw event, with all that the resolver has worked out for it. */
struct activity {
	struct open_segment *segment;
	struct thread *thread;
	const struct raw_event *event;
	const struct trace *trace; /* valid if the event's kind has a stack */
	uint64_t time;		   /* the profile's */
};

/* A stack that outlasts segments and mappings. Intervals with equal stacks share one. */
struct held_stack {
	struct trace trace;
	uint64_t hash;
	size_t holders;
	uint32_t segment, id;	     /* its id in the segment of that number plus 1 */
	struct function_class class; /* what its frames say */
};

struct interval {
	struct thread *thread;
	struct held_stack *stack;
	uint64_t raw_began;
	uint64_t since;	 /* the end of its last slice, or its start */
	uint64_t weight; /* of its slices so far; in a level, its own */
	uint64_t detail; /* for whoever opened it */
	/* Its samples have these. */
	uint16_t cpu, depth;
	uint8_t mode, wait, flags;
};

/* Starts as `{ 0 }`. */
struct intervals {
	const struct event_type *type; /* NULL while the run has no such event */
	uint8_t event;
	struct map open;   /* by key */
	struct map stacks; /* by hash */
	size_t size;	   /* about the bytes that all of it takes */
};

void intervals_deinit(struct intervals *intervals);
/* If the row is of that type, the table's samples will be of its event. */
void intervals_see_event(struct intervals *intervals, const struct event_type *type,
			 const struct event_row *row);

static inline struct interval *intervals_find(const struct intervals *intervals, uint64_t key)
{
	return map_get_pointer(&intervals->open, key);
}

/* The key must be free. In a level, the event's weight is added at once. */
struct interval *intervals_open(struct intervals *intervals, uint64_t key,
				const struct activity *activity);
void intervals_set_stack(struct intervals *intervals, struct interval *interval,
			 const struct trace *trace);
/* The stack, with its id and kind of wait valid in this segment. */
const struct held_stack *intervals_intern(struct interval *interval, struct open_segment *segment);
/* Adds what the interval has lasted so far, so that one that never ends shows too. */
void intervals_slice(struct intervals *intervals, struct interval *interval,
		     struct open_segment *segment, uint64_t time);
/* Adds the last slice, which brings its weight to `duration`. In a level, takes its weight away. */
void intervals_close(struct intervals *intervals, uint64_t key, struct open_segment *segment,
		     uint64_t time, uint64_t duration);
/* In a level: changes the interval's weight, with a sample for the difference. */
void intervals_reweigh(struct intervals *intervals, struct interval *interval,
		       struct open_segment *segment, uint64_t time, uint64_t weight);
/* Forgets an interval, and adds nothing. */
void intervals_drop(struct intervals *intervals, uint64_t key);
/* At the start of a segment: repeats a level, summed by thread and stack. */
void intervals_restate(struct intervals *intervals, struct open_segment *segment, uint64_t time);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an event's samples mean. Views and exports ask this description, never the event's name. */
#pragma once

#include "profile/rows.h"

enum event_unit {
	UNIT_COUNT,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
};

/* Which frame of a stack a table gives the sample's weight to. */
enum event_ranking {
	RANK_BY_LEAF,
	/* The first caller outside the kernel and the runtime libraries; idle threads come last. */
	RANK_BY_WAITER,
};

struct event_type {
	uint32_t flags; /* those of its event_row */
	/* For an event of sampletop's own: its name, and the flag that records it. */
	const char *name, *flag;
	enum event_unit unit; /* of its weights */
	/*
	 * A sample is a slice of a measured interval, not an instant that was drawn at some rate.
	 * It is never thinned and has no sampling error, and a count of such samples means nothing.
	 */
	bool is_interval;
	bool is_level; /* its value is that at the window's end, not a sum over the window */
	bool on_cpu;   /* the thread was running, so CPU time explains the samples */
	enum event_ranking ranking;
	const char *pprof_name; /* or NULL, for the event's own */
	const char *accuracy;	/* of an interval: what Health says in place of a sampling error */
	const char *greeting;	/* if set, the screen opens on this event, and says so */
};

/* Time that threads spent blocked or waiting for a CPU. */
extern const struct event_type event_type_off_cpu;
/* Time spent in calls of timed functions. */
extern const struct event_type event_type_calls;
/* Bytes allocated, and bytes allocated and not yet freed. */
extern const struct event_type event_type_alloc, event_type_live;
/* `alloc` where page faults stand in for allocations. */
extern const struct event_type event_type_faults;

/* By the flags of an event_row. Never NULL. */
const struct event_type *event_type_of(uint32_t flags);
/* One of sampletop's own events, in any letter case; or NULL. */
const struct event_type *event_type_named(const char *name);
/* As JSON and folded stacks say it: "nanoseconds", "bytes" or "events". */
const char *event_unit_name(enum event_unit unit);

/* What a PMU event's name tells, in any spelling: "cycles", "cycles:u", "cpu_core/cycles/u". */

enum event_mode {
	EVENT_MODE_USER = 1 << 0,
	EVENT_MODE_KERNEL = 1 << 1,
};

unsigned event_name_modes(const char *name);
bool event_name_is_cycles(const char *name);
bool event_name_is_instructions(const char *name);
/* It rises steadily while a task runs: a clock, or any kind of cycles. */
bool event_name_counts_time(const char *name);

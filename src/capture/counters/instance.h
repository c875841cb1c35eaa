// SPDX-License-Identifier: GPL-2.0-or-later
/* A plan's groups, open on one thread, cgroup or CPU. */
#pragma once

#include "capture/counters/delta.h"

enum seat_kind {
	SEAT_PLAIN,
	SEAT_UNCORE,   /* it has the uncore groups, which no other kind does */
	SEAT_EXITS,    /* each descendant reports its counts as it exits */
	SEAT_SWITCHES, /* before each group stands an event that samples it at every switch */
};

struct open_counter {
	int fd;
	uint64_t value;
};

struct open_group {
	const struct planned_group *plan;
	VEC(struct open_counter) members;
	int leader; /* the first member's descriptor, but in SEAT_SWITCHES */
	int timer;  /* in SEAT_SWITCHES, a last member that samples it between switches; or -1 */
	uint64_t enabled, running; /* as last read */
	uint64_t missed;	   /* the time lost to multiplexing that has been reported */
};

struct counter_seat {
	const struct target *target;
	struct target_place place;
	int cpu; /* or -1 for wherever the thread runs */
	enum seat_kind kind;

	VEC(struct open_group) groups;
	int clock; /* an event that is never multiplexed, where one is needed */
	uint64_t clock_enabled, clock_read_at;
	bool is_disabled;
};

/* One reading of a group. */
struct group_values {
	uint64_t enabled, running;
	uint64_t values[COUNTER_GROUP_MAX];
};

/* Fill in the seat's first four fields before. On failure it is left closed, with errno. */
bool counter_seat_open(struct counter_seat *seat, const struct counter_plan *plan);
void counter_seat_close(struct counter_seat *seat);
void counter_seat_enable(struct counter_seat *seat);
/* For good: one more reading follows. */
void counter_seat_disable(struct counter_seat *seat);

enum seat_state {
	SEAT_COUNTING,
	SEAT_BLAMED,  /* the plan has a new problem to describe */
	SEAT_STOPPED, /* its CPU went offline, which ends its events for good */
};

/* Adds what was counted since the last call. */
enum seat_state counter_seat_read(struct counter_seat *seat, struct counter_plan *plan,
				  struct counter_gain *gains);
/* Its totals at one moment. False with errno, which is 0 for a pinned group that failed. */
bool counter_group_read(const struct open_group *group, struct group_values *values);

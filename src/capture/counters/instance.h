// SPDX-License-Identifier: GPL-2.0-or-later
/* An instance of a plan: its counter groups, open on one thread, cgroup or CPU. */
#pragma once

#include "capture/counters/delta.h"

enum instance_kind {
	INSTANCE_PLAIN,
	INSTANCE_UNCORE,   /* it has the uncore groups, which no other kind does */
	INSTANCE_EXITS,	   /* each descendant reports its counts as it exits */
	INSTANCE_SWITCHES, /* each group gets a leader that samples it at every context switch */
};

struct open_counter {
	int fd;
	uint64_t value;
};

struct open_group {
	const struct planned_group *plan;
	VEC(struct open_counter) members;
	int leader; /* the first member's descriptor, but in INSTANCE_SWITCHES */
	int timer; /* in INSTANCE_SWITCHES, a last member that samples it between switches; or -1 */
	uint64_t enabled, running; /* as last read */
	uint64_t missed;	   /* the time lost to multiplexing that has been reported */
};

struct counter_instance {
	const struct target *target;
	struct target_place place;
	int cpu; /* or -1 for wherever the thread runs */
	enum instance_kind kind;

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

/* Fill in the instance's first four fields before. On failure it is left closed, with errno. */
bool counter_instance_open(struct counter_instance *instance, const struct counter_plan *plan);
void counter_instance_close(struct counter_instance *instance);
void counter_instance_enable(struct counter_instance *instance);
/* For good: one more reading follows. */
void counter_instance_disable(struct counter_instance *instance);

enum instance_state {
	INSTANCE_COUNTING,
	INSTANCE_FAILED,  /* the plan has a new problem to describe */
	INSTANCE_STOPPED, /* its CPU went offline, which ends its events for good */
};

/* Adds what was counted since the last call. */
enum instance_state counter_instance_read(struct counter_instance *instance,
					  struct counter_plan *plan, struct counter_delta *deltas);
/* Its totals at one moment. False with errno, which is 0 for a pinned group that failed. */
bool counter_group_read(const struct open_group *group, struct group_values *values);

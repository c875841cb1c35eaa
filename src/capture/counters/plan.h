// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds out which of the requested counters can be opened, on this machine and by this user. */
#pragma once

#include "capture/events/event.h"
#include "capture/source.h"

enum {
	COUNTERS_MAX = 1024,
	COUNTER_GROUP_MAX = 64
};

struct planned_counter {
	uint32_t id; /* of its counter_row */
	struct perf_event_attr attr;
};

/* The members that can be counted: at least one. */
struct planned_group {
	VEC(struct planned_counter) members;
	const struct event_group *events;
	bool is_hardware;
};

struct counter_description {
	struct counter_row row;
	const struct event_spec *event;	   /* for a metric, its group's leader */
	const struct event_metric *metric; /* or NULL */
	const char *problem;
	bool user_only; /* the kernel's part was left out, for want of privilege */
	bool host_only; /* the guests' part was left out, because the PMU refuses it */
};

struct counter_plan {
	VEC(struct planned_group) groups;
	size_t event_count; /* in those groups */
	bool is_optional;   /* nobody asked for these, so a failure must not end the run */
	bool needs_cpus;    /* a group counts on some core types only, so must be opened by CPU */

	struct event_list events;
	const struct event_group *described;	  /* the last group that got rows */
	VEC(struct counter_description) counters; /* those that cannot be counted too */
};

/* The plan starts as `{ 0 }`, and needs counter_plan_deinit() even after a failure. */
bool counter_plan_make(struct counter_plan *plan, const struct source_setup *setup,
		       struct error *err);
void counter_plan_deinit(struct counter_plan *plan);
/* The index after a group's last copy. */
size_t counter_plan_copies_end(const struct counter_plan *plan, size_t first);
/* Leaves nothing to count, for this reason. The text must last. */
void counter_plan_abandon(struct counter_plan *plan, const char *problem);
/* Notes why a group's counts fall short. Returns whether it had no problem before. */
bool counter_plan_set_problem(struct counter_plan *plan, const struct planned_group *group,
			      const char *problem);
/* Adds a counter_row for each counter. */
void counter_plan_describe(const struct counter_plan *plan, struct raw_batch *batch, uint64_t time);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Events as perf writes them, turned into groups that perf_event_open takes. */
#pragma once

#include "base/cpuset.h"
#include "base/vec.h"
#include "capture/perf_abi.h"

#define SYSFS_ROOT "/sys"

struct event_spec {
	char *name;  /* as typed, or "cpu_atom/cycles/" in a group that was copied for each PMU */
	char *typed; /* the same in each such copy */
	/*
	 * Only what the text says: size, type, configs, exclude_*, precise_ip, pinned, exclusive,
	 * and sample_period or sample_freq where a term sets them.
	 */
	struct perf_event_attr attr;
	bool chose_modes;   /* :u, :k or :h was given, so the kernel must not be excluded for
			       permission */
	bool takes_letters; /* `name` ends in modifiers or a slash, so more need no colon */
	bool most_precise;  /* :P, so lower precise_ip until the event opens */
	char *unit, *scale; /* from sysfs, or NULL */
};

/* A value that is computed from a group's counts. query/views/formula.h evaluates it. */
struct event_metric {
	const char *name;
	char *formula;
};

/* A lone event is a group of one. */
struct event_group {
	VEC(struct event_spec) members; /* the leader first */
	struct cpuset cpus;		/* open it on these only; most groups have every bit set */
	bool uncore; /* it counts for a whole socket or device: open it with pid -1 only */
	/*
	 * An item of the text gives one group for each PMU that it fits: each core type of a hybrid
	 * machine, or each uncore_imc_N. Such copies are adjacent, and all but the first set this.
	 */
	bool is_copy;
	VEC(struct event_metric) metrics; /* of `topdown` */
};

struct event_list {
	VEC(struct event_group) groups;
};

/* Adds to a list, which starts as `{ 0 }`. `sysfs` is SYSFS_ROOT outside tests. */
bool event_list_parse(struct event_list *list, const char *text, const char *sysfs,
		      struct error *err);
void event_list_deinit(struct event_list *list);

/* "cycles:u" for "cpu_core/cycles/u": what a hybrid machine's copies share. The caller frees it. */
char *event_name_without_pmu(const char *name);

/* Whether the kernel maps its config to each PMU's own event, as for `cycles`. */
static inline bool event_is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Whether it counts nanoseconds. */
static inline bool event_is_time(const struct event_spec *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Whether it competes for a PMU's counters. */
static inline bool event_is_hardware(const struct event_spec *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT;
}

/*
 * Whether this errno may only mean that the event cannot count in guests. Some PMUs never can, and
 * others not while a VM has been given the PMU.
 */
bool event_refuses_guests(const struct perf_event_attr *attr, int number);
/* Why perf_event_open refused it with this errno, as a phrase that says what to do. */
const char *event_refusal(const struct event_spec *event, int number);

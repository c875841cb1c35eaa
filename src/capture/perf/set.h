// SPDX-License-Identifier: GPL-2.0-or-later
/* Some kinds of event, each opened on all of a target's threads and CPUs, with a ring a CPU. */
#pragma once
#include "capture/perf/record.h"
#include "capture/perf/ring.h"
#include "capture/target/target.h"

struct perf_kind {
	struct perf_event_attr attr; /* `disabled` leaves it off until perf_set_switch() */
	const struct cpuset *cpus;   /* NULL for all */
	bool is_member;		     /* of the group that the last other kind leads */
	bool is_auxiliary;	     /* the kernel's count of its lost samples is not passed on */
	unsigned tag; /* the caller's; kinds with one tag are variants of one event */
};

struct perf_handle {
	int fd;
	uint32_t kind, place;
};

struct perf_cpu {
	unsigned number;
	struct perf_ring ring;
	VEC(struct perf_handle) handles;
	uint64_t lost_by_records, lost_told;
	uint64_t last_id, last_time; /* of the latest sample of a shared kind */
	/* Where CPUs are the target: an event whose time stands still once the CPU went offline. */
	int sentinel;
	uint64_t sentinel_time;
};

struct perf_set {
	struct target target; /* a copy, with places of its own */
	VEC(struct perf_kind) kinds;
	VEC(struct perf_cpu) cpus;
	size_t ring_size;
	size_t failed_kind; /* after perf_set_attach() has failed */

	struct map owners;    /* an event's id to its kind and place */
	bool has_late_places; /* a thread may have inherited an event and have its own too */
	struct map chosen;    /* then: which place's records count, by thread, CPU and tag */
	uint64_t chosen_since;
	bool counts_lost;
};

struct perf_reader {
	void *context;
	void (*event)(void *context, const struct perf_kind *kind, struct perf_record *record);
	struct raw_batch *batch; /* for the losses */
	enum loss_cause cause;
	uint64_t now;
	/* Read the events' own counts of losses: a ring reports them only when it has room again.
	 */
	bool audit, audit_if_full;
};

/* Maps rings of `most` bytes, or as near as allowed. A quarter full or `eager`, they wake `epoll`.
 */
bool perf_set_init(struct perf_set *set, const struct target *target, size_t most, size_t least,
		   bool eager, int epoll, struct error *err);
void perf_set_deinit(struct perf_set *set);
/* Opens `kinds`. False with errno. */
bool perf_set_attach(struct perf_set *set);
/* Turns on every kind that is not `disabled`, unless the exec of a command will. */
void perf_set_start(struct perf_set *set);
void perf_set_switch(struct perf_set *set, size_t kind, bool on);
/* Of a target of tasks: closes so many of the first kinds, and with them all inherited copies. */
void perf_set_close_first(struct perf_set *set, size_t kinds);
void perf_set_stop(struct perf_set *set);
/* Opens events on CPUs that have come online. Returns whether there were any. */
bool perf_set_revive(struct perf_set *set);
/*
 * A pinned group that lost its counters reads as empty, and stays off until it is enabled again.
 * Returns whether there were any.
 */
bool perf_set_retry_pinned(struct perf_set *set);
/*
 * A thread may have the events of several places, and only the first of them to report it counts.
 * For those who read a ring themselves: whether the record of event `id` is another's.
 */
bool perf_set_is_repeat(struct perf_set *set, uint64_t id, uint32_t writer, uint16_t cpu);
/* Returns whether records were lost. */
bool perf_set_drain(struct perf_set *set, const struct perf_reader *reader);

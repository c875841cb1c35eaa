// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Probes as perf events on a target's tasks, and the rings that their hits go to. One thread at a
 * time opens and closes probes, while the drain thread reads the rings.
 */
#pragma once

#include <pthread.h>

#include "capture/calls/hit.h"
#include "capture/perf/ring.h"
#include "capture/source.h"

struct probe_handle {
	int fd;
	uint64_t id;
};

/* One tracepoint or breakpoint. */
struct probe {
	/* Set by whoever makes it; `attr` needs only what says which event it is. */
	struct perf_event_attr attr;
	uint32_t function;
	uint8_t site;	    /* as hit.h describes */
	bool learns;	    /* the return addresses of its hits are wanted */
	bool is_urgent;	    /* each hit wakes the drain thread */
	uint64_t cost;	    /* of one hit */
	uint64_t opened;    /* when it was last opened on a thread */
	struct map tasks;   /* the tids that it was opened on */
	struct map anchors; /* by pid: a descriptor plus 1 */
	VEC(struct probe_handle) handles;
};

/* Entries carry stacks, and must not crowd out the returns of calls that are open. */
enum {
	RING_ENTRIES,
	RING_RETURNS,
	RING_KINDS
};

struct probe_ring {
	struct perf_ring ring;
	unsigned cpu, kind;
	/* Of its latest hit. */
	const struct probe *probe;
	uint64_t id, time;
	uint32_t tid;
};

struct probes {
	const struct target *target;
	struct cpuset cpus; /* all that are present */
	bool with_stacks;
	bool leaves_room; /* in locked memory, for the sampler's rings, which are mapped later */
	struct perf_event_attr attrs[RING_KINDS];

	pthread_mutex_t lock; /* guards the rest */
	VEC(struct probe_ring) rings;
	struct map by_id;
	VEC(struct probe *) closed; /* their last hits may still be in the rings */
	uint64_t lost_by_records, lost_by_counts, lost_told;
};

struct probes_reader {
	void *context;
	/* `count` is 1, or else the hits were lost, and are taken to be like the ring's last. */
	void (*hit)(void *context, const struct probe *probe, const struct raw_event *event,
		    uint64_t count);
	struct raw_batch *batch;
	uint64_t now;
};

void probes_init(struct probes *probes, const struct target *target, bool with_stacks);
/* Maps the rings, unless they are. */
bool probes_map(struct probes *probes, int epoll, struct error *err);
/* Close every probe first. */
void probes_deinit(struct probes *probes);
/*
 * Opens it on a thread and the tasks that this will start, or on a place of a target of CPUs.
 * `at_exec` leaves it off until then. False with errno; a thread that has ended is no failure.
 */
bool probes_open(struct probes *probes, struct probe *probe, struct target_place place,
		 bool at_exec);
/* For each process that has a uprobe, opened or inherited, and again once it has ended. */
void probe_anchor(struct probe *probe, pid_t pid);
void probe_unanchor(struct probe *probe, pid_t pid);
/* Takes it over, and frees it after the next drain. */
void probes_close(struct probes *probes, struct probe *probe);
/* Adds RAW_CALL, RAW_RETURN and losses to the batch. */
void probes_drain(struct probes *probes, const struct probes_reader *reader);

/* An execute breakpoint. */
struct perf_event_attr probe_breakpoint(uint64_t address);
/* Makes an event record what an entry's or a return's probe does. */
void probes_complete_attr(const struct probes *probes, unsigned kind, struct perf_event_attr *attr);

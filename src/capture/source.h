/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A source of raw events on this machine. Its operations are never called two at a time. */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "capture/raw.h"
#include "capture/target/target.h"
#include "profile/event_type.h"

enum backend {
	BACKEND_AUTO,
	BACKEND_KMOD,
	BACKEND_PERF
};

/* -F max: the highest that the back end allows. */
#define FREQUENCY_MAX UINT64_MAX

struct capture_options {
	uint64_t frequency, period; /* one is 0 */
	bool chose_rate;	    /* it is not the default */
	const char *events;	    /* -e, joined by commas; NULL for the default */
	const char *counted;	    /* --count, likewise */
	enum backend backend;
	enum call_graph call_graph;
	bool off_cpu;
	const char *calls;	 /* --calls, joined by commas; or NULL */
	uint64_t alloc_interval; /* --alloc: the mean bytes between samples; or 0 */
	bool guest_stacks;
	bool no_arguments;
	bool no_source, no_runtimes;
	bool no_sampling;      /* stat: readings only */
	bool count_by_process; /* stat --by process, cgroup or vm */
	bool count_by_cpu;     /* stat --by cpu */
	bool totals_only;      /* stat without -I */
	uint64_t reading_interval;
};

/* What the sources of one run tell each other, from any thread. */
struct source_shared {
	atomic_bool task_records_lost; /* set by the sideband, and cleared by the scan of /proc */
	atomic_uint run_flags;	       /* more for the run's row */
	atomic_uint event_count;       /* event rows so far: see source_add_event() */
	struct map cpu_times; /* the readings thread's own: each process's CPU time, by pid */
};

/* What a source is opened with. All of it outlives the source, but for `batch`. */
struct source_setup {
	const struct capture_options *options;
	const struct target *target;
	int epoll; /* add descriptors with EPOLLIN | EPOLLET: any of them drains all */
	struct raw_batch *batch; /* for rows that describe the run, and notices, at time 0 */
	struct source_shared *shared;
	struct launch *launch; /* a command that waits to run, if its `pid` is not 0 */
	/* The most stack bytes that a sample needed since this was zeroed. */
	atomic_size_t *stack_need;
	struct guest_task_layouts *guest_layouts;
};

/* Adds the row of one of sampletop's own events, and returns its id. Safe in any thread. */
uint8_t source_add_event(struct source_shared *shared, struct raw_batch *batch, uint64_t time,
			 const struct event_type *type, uint64_t period);

struct sample_note {
	uint32_t pid, tid;
	uint64_t time;
};

struct source {
	const struct source_ops *ops;
};

/*
 * Any but `destroy` may be NULL. The drain thread calls `drain`, and `task_changed` of a source
 * that has both; neither may wait. The readings thread calls the rest, and those may. The back
 * ends and the sideband are the exception: the drain thread makes all their calls.
 */
struct source_ops {
	/* A launched command has not yet called exec. Take the first values of readings here. */
	bool (*start)(struct source *source, struct raw_batch *batch, uint64_t now,
		      struct error *err);
	/* Empties the rings, at each wake-up and several times a second. */
	void (*drain)(struct source *source, struct raw_batch *batch, uint64_t now);
	/* Sees each fork, exec and exit, in order, without its texts. May add to the batch. */
	void (*task_changed)(struct source *source, struct raw_batch *batch,
			     const struct raw_event *event);
	/* The drain thread shows each RAW_MMAP to the sources that are its own. */
	void (*code_mapped)(struct source *source, const struct raw_event *mmap);
	/* Where switches have no stacks: sees the threads that have blocked lately, once each. */
	void (*task_blocked)(struct source *source, pid_t pid, pid_t tid);
	/*
	 * Called after task changes, and several times a second. Returns the nanoseconds within
	 * which it wants to be called again, or 0.
	 */
	uint64_t (*poll)(struct source *source, struct raw_batch *batch, uint64_t now);
	/* Takes readings: each reading_interval, sooner at first, and once after stop(). */
	void (*read)(struct source *source, struct raw_batch *batch, uint64_t now);
	/* Of a back end: has each sample on a CPU send SIGIO to a thread of ours; 0 stops that. */
	void (*signal_samples)(struct source *source, unsigned cpu, pid_t tid);
	/* For that thread, beside any other call: the CPU's samples since `*position`, first 0. */
	size_t (*peek)(struct source *source, unsigned cpu, uint64_t *position,
		       struct sample_note *notes, size_t most);
	/* Of a back end that can copy frames itself: the descriptor for SET_LISTS, or -1. */
	int (*lists_device)(struct source *source);
	/* One more drain() and read() follow. */
	void (*stop)(struct source *source);
	void (*destroy)(struct source *source);
};

struct event_list;

/* What a back end tells of itself when it opens. It also adds an event_row for each event. */
struct sampler_facts {
	unsigned event_count;  /* not counting `off-cpu`, whose row the caller adds */
	bool no_kernel;	       /* time in the kernel is not sampled */
	bool no_switch_stacks; /* --off-cpu must take them from /proc */
};

/* The back ends. Each refuses the events that it cannot sample. */
struct source *perf_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err);
struct source *kmod_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err);

/* Mapping and task records, from rings of their own. */
struct source *sideband_source_open(const struct source_setup *setup, struct error *err);
/* What those records lack, from /proc: the state at the start, arguments, and what was lost. */
struct source *process_source_open(const struct source_setup *setup, struct error *err);
/* Tells of processes that -p leaves out: children that are busy, and those that were refused. */
struct source *children_source_open(const struct source_setup *setup, struct error *err);
/* For --off-cpu: the stacks of blocked threads that no switch gives. */
struct source *blocked_source_open(const struct source_setup *setup, struct error *err);
/* The target's CPU time and our own. */
struct source *usage_source_open(const struct source_setup *setup, struct error *err);
/* Counter groups. */
struct source *counter_source_open(const struct source_setup *setup, struct error *err);
/* The CPUs' description, times and frequencies. */
struct source *cpu_source_open(const struct source_setup *setup, struct error *err);
/* Each thread's running and runnable time. */
struct source *task_source_open(const struct source_setup *setup, struct error *err);
/* Each process's memory. It comes after the task source. */
struct source *memory_source_open(const struct source_setup *setup, struct error *err);
/* The memory of the target's cgroup, or of the machine. */
struct source *system_memory_source_open(const struct source_setup *setup, struct error *err);
/* Which processes are VMs and which threads vCPUs, and their exits. */
struct source *vm_source_open(const struct source_setup *setup, struct error *err);

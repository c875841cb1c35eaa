/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A source of raw events on this machine. One thread makes all the calls after it is opened. */
#pragma once

#include <stdatomic.h>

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
	bool no_arguments;
	bool no_sampling;      /* stat: readings only */
	bool count_by_process; /* stat --by process, cgroup or vm */
	bool count_by_cpu;     /* stat --by cpu */
	bool totals_only;      /* stat without -I */
	uint64_t reading_interval;
};

/* What a source is opened with. All of it outlives the source, but for `batch`. */
struct source_setup {
	const struct capture_options *options;
	const struct target *target;
	int epoll; /* add descriptors with EPOLLIN | EPOLLET: any of them drains all */
	struct raw_batch *batch; /* for rows that describe the run, and notices, at time 0 */
	atomic_size_t
		*stack_need; /* the most stack bytes that a sample needed since it was zeroed */
};

struct source {
	const struct source_ops *ops;
};

/* Any but `destroy` may be NULL. */
struct source_ops {
	/* A launched command has not yet called exec. Take the first values of readings here. */
	bool (*start)(struct source *source, struct raw_batch *batch, uint64_t now,
		      struct error *err);
	/* Empties the rings, at each wake-up and several times a second. Never waits. */
	void (*drain)(struct source *source, struct raw_batch *batch, uint64_t now);
	/* Sees each fork, exec and exit, in the round that drained it. May add to the batch. */
	void (*task_changed)(struct source *source, struct raw_batch *batch,
			     const struct raw_event *event);
	/* Takes readings: each reading_interval, sooner at first, and once after stop(). */
	void (*read)(struct source *source, struct raw_batch *batch, uint64_t now);
	/* One more drain() and read() follow. */
	void (*stop)(struct source *source);
	void (*destroy)(struct source *source);
};

struct event_list;

/* What a back end tells of itself when it opens. It also adds an event_row for each event. */
struct sampler_facts {
	unsigned event_count; /* not counting `off-cpu`, whose row the caller adds */
	bool no_kernel;	      /* time in the kernel is not sampled */
};

/* The back ends. Each refuses the events that it cannot sample. */
struct source *perf_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err);
struct source *kmod_source_open(const struct source_setup *setup, const struct event_list *events,
				struct sampler_facts *facts, struct error *err);

/* Mapping and task records, from rings of their own and from /proc. */
struct source *sideband_source_open(const struct source_setup *setup, struct error *err);
/* For --off-cpu: the threads that are already blocked. */
struct source *sleeper_source_open(const struct source_setup *setup, struct error *err);
/* The target's CPU time and our own. */
struct source *usage_source_open(const struct source_setup *setup, struct error *err);
/* Counter groups. */
struct source *counter_source_open(const struct source_setup *setup, struct error *err);
/* The CPUs' description, times and frequencies. */
struct source *cpu_source_open(const struct source_setup *setup, struct error *err);
/* Each thread's running and runnable time. */
struct source *task_source_open(const struct source_setup *setup, struct error *err);
/* Which processes are VMs and which threads vCPUs, and their exits. */
struct source *vm_source_open(const struct source_setup *setup, struct error *err);

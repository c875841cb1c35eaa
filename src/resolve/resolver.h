/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Raw events to chunks. These are plain steps for one thread, with no clock but the events' own:
 * push batches, flush now and then, and pass the name jobs to a namer, here or on another thread.
 */
#pragma once

#include "capture/raw.h"
#include "profile/chunk.h"
#include "symbols/symbols.h"

struct resolver;
struct name_job;
struct trace;

struct resolver_options {
	struct symbols *symbols; /* outlives the resolver */
	enum arch arch;
	uint64_t origin; /* the raw time that becomes 0; earlier events count as then */
	/* Segments end at these, or at defaults where they are 0. */
	uint64_t segment_time;
	size_t segment_size;
	size_t block_memory; /* for the table of live allocations; 0 is no limit */
	bool code_once;	 /* no segment will be evicted, so a function's code is needed only once */
	bool no_lines;	 /* symbol tables only: make no name jobs */
	bool drop_idle;	 /* leave out the idle task's samples, but for those in interrupts */
	bool lazy_tasks; /* task records cover more than the target: list only tasks that are used
			  */

	bool is_live;	       /* the pids are this machine's, now */
	bool flush_at_usage;   /* end a chunk at each reading of the target's CPU time */
	bool guest_stacks;     /* they were asked for */
	bool keep_source;      /* put the source lines of hot functions into the segments */
	bool inherited_events; /* samples and mappings come from events that belong to tasks */

	void *context;
	/* Takes over a chunk. */
	void (*emit)(void *context, struct chunk *chunk);
	/* Gets back a batch that is done with. NULL destroys them. */
	void (*recycle)(void *context, struct raw_batch *batch);
	/* Calls work(data, 0) to work(data, workers - 1) side by side, and waits. May be NULL. */
	void (*spread)(void *context, void (*work)(void *data, unsigned worker), void *data,
		       unsigned workers);
	unsigned max_workers;
	/* Told of each copy of a user stack, and how it unwound. May be NULL. */
	void (*stack_seen)(void *context, const struct raw_event *event, const struct trace *trace);
};

struct resolver *resolver_create(const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);

/* Takes over the batch, and resolves all events up to its watermark (UINT64_MAX: all). */
void resolver_push(struct resolver *resolver, struct raw_batch *batch);
/* Emits the rows that are waiting. */
void resolver_flush(struct resolver *resolver);

/* The frames that want debug info, or NULL. At most one job is out at a time. */
struct name_job *resolver_take_job(struct resolver *resolver);
/* Takes back a job that namer_run() has done. Its names go out with the next flush. */
void resolver_finish_job(struct resolver *resolver, struct name_job *job);
/* Whether jobs remain, such as those that wait for a download. */
bool resolver_wants_names(const struct resolver *resolver);

struct namer;

struct namer *namer_create(void);
void namer_destroy(struct namer *namer);
/* Slow, and touches nothing of the resolver's. */
void namer_run(struct namer *namer, struct name_job *job);

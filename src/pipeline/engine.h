// SPDX-License-Identifier: GPL-2.0-or-later
/* The threads that turn the pool's batches into chunks: one resolves, and one reads debug info. */
#pragma once
#include "pipeline/unwind_workers.h"
#include "pipeline/pool.h"
#include "pipeline/recorder.h"
#include "resolve/resolver.h"

struct engine {
	struct pool *pool;
	struct recorder *recorder; /* gets each chunk, and is finished after the last */
	struct handoff *out;	   /* gets each chunk, and then news of the end */
	atomic_size_t stack_need;  /* as in struct source_setup */
	atomic_bool hurry;	   /* wait for no more debug info */

	struct resolver *resolver;
	struct unwind_workers workers;
	struct mailbox jobs, answers;
	struct thread_handle resolving, naming;
	uint64_t origin, next_flush, next_job;
	_Atomic uint64_t job_cost; /* the CPU time of the last one */
	uint64_t emitted;	   /* the end of the latest chunk */
	uint64_t reading_interval; /* set before engine_start() */
	bool flushes_itself;	   /* the resolver does, at each reading of CPU time */
	bool job_is_out;
};

void engine_init(struct engine *engine, struct pool *pool, struct recorder *recorder,
		 struct handoff *out);
/* Fills in the callbacks of `options`. The engine ends after a batch whose watermark is the last.
 */
bool engine_start(struct engine *engine, struct resolver_options options, struct error *err);
/* Waits for that end. */
void engine_deinit(struct engine *engine);

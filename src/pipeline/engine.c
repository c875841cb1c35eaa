// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/engine.h"

#include <unistd.h>

#include "base/clock.h"
#include "resolve/trace.h"

#define FLUSH_INTERVAL (450 * MSEC)
/* A job reads again much of what the last one read, so costly ones are made fewer and larger. */
#define JOB_INTERVAL_LEAST SEC
#define JOB_INTERVAL_MOST (3 * SEC)
#define JOB_SHARE 2000
#define FIRST_SCREENS (300 * MSEC)
/* How long the end of a run waits for downloads. */
#define NAMES_PATIENCE (60 * SEC)

void engine_init(struct engine *engine, struct pool *pool, struct recorder *recorder,
		 struct handoff *out)
{
	*engine = (struct engine){ .pool = pool,
				   .recorder = recorder,
				   .out = out,
				   .jobs = MAILBOX_INIT,
				   .answers = MAILBOX_INIT };
	unwind_workers_init(&engine->workers);
}

static void engine_emit(void *context, struct chunk *chunk)
{
	struct engine *engine = context;

	engine->emitted = MAX(engine->emitted, chunk->end);
	recorder_add(engine->recorder, chunk);
	handoff_give(engine->out, chunk, (struct handoff_news){ 0 });
}

static void engine_recycle(void *context, struct raw_batch *batch)
{
	pool_recycle(((struct engine *)context)->pool, batch);
}

static void engine_spread(void *context, void (*work)(void *data, unsigned worker), void *data,
			  unsigned workers)
{
	unwind_workers_spread(&((struct engine *)context)->workers, work, data, workers);
}

static void engine_stack_seen(void *context, const struct raw_event *event,
			      const struct trace *trace)
{
	struct engine *engine = context;
	size_t bytes = trace->end == STACK_END_COPY_CUT ? (size_t)event->sample.stack_size * 2
							: trace->stack_used;

	if (trace->flags & UNWIND_REACHED_TOP)
		stack_tops_note(&engine->pool->tops, event, trace->stack_used,
				!(trace->flags & UNWIND_READS_PROCESS));
	/* Only this thread raises it. */
	if (bytes > engine->stack_need)
		engine->stack_need = bytes;
}

static void *engine_name(void *data)
{
	struct engine *engine = data;
	struct namer *namer = namer_create();

	for (struct name_job *job; (job = mailbox_take(&engine->jobs, true));) {
		uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

		namer_run(namer, job);
		engine->job_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
		mailbox_put(&engine->answers, job);
	}
	namer_destroy(namer);
	return NULL;
}

static void engine_ask_names(struct engine *engine)
{
	struct name_job *job = resolver_take_job(engine->resolver);

	if (job) {
		engine->job_is_out = true;
		mailbox_put(&engine->jobs, job);
	}
}

static void engine_take_names(struct engine *engine, bool wait)
{
	struct name_job *job = engine->job_is_out ? mailbox_take(&engine->answers, wait) : NULL;

	if (job) {
		engine->job_is_out = false;
		resolver_finish_job(engine->resolver, job);
	}
}

/* Both intervals start short, so that the first screen comes soon. */
static void engine_do_chores(struct engine *engine, uint64_t now)
{
	uint64_t elapsed = sub_or_zero(now, engine->origin);

	engine_take_names(engine, false);
	if (now >= engine->next_job) {
		uint64_t interval = JOB_SHARE * engine->job_cost;

		interval = CLAMP(interval, JOB_INTERVAL_LEAST, JOB_INTERVAL_MOST);
		engine_ask_names(engine);
		engine->next_job = now + MIN(elapsed, interval);
	}
	/* After the first screens, a chunk waits for the reading that should end it. */
	if (engine->flushes_itself && elapsed > FIRST_SCREENS &&
	    elapsed < engine->emitted + engine->reading_interval)
		return;
	if (now >= engine->next_flush && elapsed > 40 * MSEC) {
		resolver_flush(engine->resolver);
		engine->next_flush = now + MIN(elapsed / 2, FLUSH_INTERVAL);
	}
}

static void engine_finish_names(struct engine *engine)
{
	uint64_t until = clock_now() + NAMES_PATIENCE;

	resolver_flush(engine->resolver);
	engine_take_names(engine, true);
	for (unsigned round = 0; !engine->hurry && resolver_wants_names(engine->resolver);
	     round++) {
		if (round && clock_now() > until)
			break;
		if (round > 1)
			usleep(100 * MSEC / USEC);
		engine_ask_names(engine);
		engine_take_names(engine, true);
		resolver_flush(engine->resolver);
	}
	resolver_flush(engine->resolver);
}

static void *engine_resolve(void *data)
{
	struct engine *engine = data;

	for (struct raw_batch *batch; (batch = pool_take(engine->pool));) {
		uint64_t watermark = batch->watermark;

		resolver_push(engine->resolver, batch);
		if (watermark == UINT64_MAX)
			break;
		engine_do_chores(engine, watermark);
	}
	engine_finish_names(engine);
	recorder_finish(engine->recorder);
	handoff_give(engine->out, NULL, (struct handoff_news){ .ended = true });
	return NULL;
}

bool engine_start(struct engine *engine, struct resolver_options options, struct error *err)
{
	options.context = engine;
	options.emit = engine_emit;
	options.recycle = engine_recycle;
	options.spread = engine_spread;
	options.max_workers = unwind_workers_max();
	options.stack_seen = engine_stack_seen;
	engine->origin = options.origin;
	engine->flushes_itself = options.flush_at_usage;
	engine->resolver = resolver_create(&options);
	return thread_start(&engine->naming, "symbolise", engine_name, engine, err) &&
	       thread_start(&engine->resolving, "resolve", engine_resolve, engine, err);
}

void engine_deinit(struct engine *engine)
{
	thread_join(&engine->resolving);
	mailbox_close(&engine->jobs);
	thread_join(&engine->naming);
	if (engine->resolver)
		resolver_destroy(engine->resolver);
	unwind_workers_deinit(&engine->workers);
	mailbox_deinit(&engine->jobs);
	mailbox_deinit(&engine->answers);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/drain.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/calls/source.h"

/*
 * Waking the resolver costs as much as dozens of samples, so small batches wait: for a whole tick,
 * unless they hold something that must be looked at while the process is as it was.
 */
#define SEND_INTERVAL (20 * MSEC)
#define SEND_BYTES MIB
#define TICK (250 * MSEC)
#define FIRST_TICK (50 * MSEC)
#define RETRY MSEC
#define WAITS_TICK (5 * MSEC)
/* How long samples wait for a reading, so that it takes its place among them. */
#define READING_PATIENCE (500 * MSEC)

static bool drain_watch(const struct drain *drain, int fd)
{
	return !epoll_ctl(drain->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN, .data.u64 = UINT64_MAX });
}

bool drain_init(struct drain *drain, struct pool *pool, const struct launch *launch,
		uint64_t duration, struct error *err)
{
	*drain = (struct drain){ .pool = pool,
				 .launch = launch,
				 .duration = duration,
				 .stopping = PTHREAD_MUTEX_INITIALIZER,
				 .epoll = epoll_create1(EPOLL_CLOEXEC),
				 .wake = eventfd(0, EFD_CLOEXEC) };
	readings_init(&drain->readings, &drain->sources, pool, drain->wake);
	return (drain_watch(drain, drain->wake) &&
		(!launch->pid || drain_watch(drain, launch->ended))) ||
	       error_errno(err, "cannot make a descriptor");
}

/* Returns whether the run should end. */
static bool drain_wait(const struct drain *drain, uint64_t until)
{
	struct epoll_event woken[64];
	uint64_t now = clock_now();
	int count = epoll_wait(drain->epoll, woken, ARRAY_SIZE(woken),
			       (int)((sub_or_zero(until, now) + MSEC - 1) / MSEC));

	for (int i = 0; i < count; i++)
		if (woken[i].data.u64 == UINT64_MAX)
			return true;
	return false;
}

/* A file may be deleted as soon as its program has run. */
static void drain_open_files(const struct drain *drain, const struct raw_batch *batch, size_t first)
{
	for (size_t i = first; drain->symbols && i < batch->events.count; i++)
		if (batch->events.at[i]->kind == RAW_MMAP)
			symbols_preopen(drain->symbols, &batch->events.at[i]->mmap,
					batch->events.at[i]->tid);
}

/* A reading that is late, or that would cost samples their room, is taken when it comes. */
static uint64_t drain_watermark(struct drain *drain, uint64_t now)
{
	if (pool_is_filling(drain->pool))
		return now;

	uint64_t readings = readings_watermark(&drain->readings);

	return CLAMP(readings, sub_or_zero(now, READING_PATIENCE), now);
}

/* When to look at the rings if none wakes this thread. */
static uint64_t drain_next_look(const struct sources *sources, uint64_t due, uint64_t now,
				bool drained)
{
	due = MIN(due, sources->next_reading);
	if (!drained)
		return MIN(due, now + RETRY);
	return sources->polls_waits ? MIN(due, now + WAITS_TICK) : due;
}

/* How long after the last batch this one is due. */
static uint64_t drain_patience(const struct drain *drain, const struct raw_batch *batch,
			       bool awaits_readings, uint64_t tick)
{
	/* Python's code objects must be read while they last. */
	bool is_urgent = batch->events.count > batch->can_wait || awaits_readings ||
			 drain->frame_readers.wanted;

	/* Only a new batch finds the room that the resolver has made, for which a target may wait.
	 */
	bool has_backlog = batch->room < drain->pool->limit - drain->pool->limit / 8;

	return is_urgent || has_backlog ? SEND_INTERVAL : tick;
}

/* Where readings are rare, nobody waits for the samples either. */
static uint64_t drain_longest_tick(const struct sources *sources)
{
	return sources->sampler ? MAX(TICK, sources->reading_interval / 4) : TICK;
}

static void *drain_run(void *data)
{
	struct drain *drain = data;
	struct sources *sources = &drain->sources;
	uint64_t origin = sources->run.origin, now = clock_now(), sent = now;
	uint64_t end = drain->duration ? origin + drain->duration : UINT64_MAX;
	struct raw_batch *batch = pool_begin(drain->pool, now);
	bool drained = true, awaits_readings = false;

	/* A ring fills in milliseconds. */
	thread_ask_priority();
	for (;;) {
		uint64_t tick = CLAMP((now - origin) / 2, FIRST_TICK, drain_longest_tick(sources));
		uint64_t due = sent + drain_patience(drain, batch, awaits_readings, tick);
		struct sources_request request = { 0 };
		size_t first = batch->events.count;

		if (drain_wait(drain, MIN(drain_next_look(sources, due, now, drained), end)))
			break;
		now = clock_now();
		if (now >= end)
			break;
		drained = sources_drain(sources, batch, now, &request);
		drain_open_files(drain, batch, first);
		frame_readers_step(&drain->frame_readers, sources, batch, first);

		/* The mere poll of the target brings nothing that the screen waits for. */
		bool asks = request.read || request.changes.count || request.blocked.count;

		if (request.since)
			readings_ask(&drain->readings, &request);
		awaits_readings |= asks;
		if (now - sent < drain_patience(drain, batch, awaits_readings, tick) &&
		    batch->arena.size < SEND_BYTES)
			continue;
		batch->watermark = drain_watermark(drain, now);
		awaits_readings = asks || batch->watermark < now;
		sent = now;
		pool_send(drain->pool, batch, now);
		batch = pool_begin(drain->pool, now);
	}
	sources_stop_sampling(sources);
	frame_readers_stop(&drain->frame_readers);
	readings_finish(&drain->readings);
	sources_finish(sources, batch, drain->launch->pid ? launch_status(drain->launch) : -1);
	pthread_mutex_lock(&drain->stopping);
	drain->stopped = true;
	pthread_mutex_unlock(&drain->stopping);
	batch->watermark = UINT64_MAX;
	pool_send(drain->pool, batch, clock_now());
	sources_deinit(sources);
	return NULL;
}

void drain_watch_python(struct drain *drain, struct python_sampler *python,
			const struct raw_batch *first)
{
	struct source *sampler = drain->sources.sampler;

	drain->frame_readers.python = drain->readings.python = python;
	if (sampler->ops->lists_device)
		python_sampler_use_module(python, sampler->ops->lists_device(sampler));
	frame_readers_step(&drain->frame_readers, &drain->sources, first, 0);
}

bool drain_start(struct drain *drain, struct error *err)
{
	return readings_start(&drain->readings, err) &&
	       thread_start(&drain->thread, "drain", drain_run, drain, err);
}

void drain_time_calls(struct drain *drain, const char *function)
{
	pthread_mutex_lock(&drain->stopping);
	if (!drain->stopped && drain->sources.calls)
		calls_source_toggle(drain->sources.calls, function);
	pthread_mutex_unlock(&drain->stopping);
}

void drain_stop(struct drain *drain)
{
	eventfd_write(drain->wake, 1);
}

void drain_deinit(struct drain *drain)
{
	drain_stop(drain);
	thread_join(&drain->thread);
	frame_readers_stop(&drain->frame_readers);
	readings_finish(&drain->readings);
	sources_deinit(&drain->sources);
	file_close_at(&drain->epoll);
	file_close_at(&drain->wake);
}

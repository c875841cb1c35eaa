// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/readings.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "pipeline/frame_readers.h"

#define CHECK_INTERVAL (100 * MSEC)

void readings_init(struct readings *readings, struct sources *sources, struct pool *pool, int ended)
{
	*readings = (struct readings){ .sources = sources,
				       .pool = pool,
				       .ended = ended,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
}

/* Waits for a request, but no longer than a `delay` that is not 0. False once there are no more. */
static bool readings_take(struct readings *readings, struct sources_request *request,
			  uint64_t delay)
{
	uint64_t until = clock_read(CLOCK_REALTIME) + delay;
	const struct timespec limit = { (time_t)(until / SEC), (long)(until % SEC) };

	pthread_mutex_lock(&readings->lock);
	readings->serving_since = 0;
	while (!readings->waiting.since && !readings->closed) {
		if (!delay)
			pthread_cond_wait(&readings->changed, &readings->lock);
		else if (pthread_cond_timedwait(&readings->changed, &readings->lock, &limit) &&
			 !readings->waiting.since)
			readings->waiting.since = clock_now();
	}
	sources_request_move(request, &readings->waiting);
	readings->serving_since = request->since;
	pthread_mutex_unlock(&readings->lock);
	return request->since;
}

static void *readings_run(void *data)
{
	struct readings *readings = data;
	struct sources_request request = { 0 };
	struct raw_batch *batch = raw_batch_create();
	uint64_t delay = 0, next_check = 0;

	/* A short process's arguments can be read only while it lives. */
	thread_ask_priority();
	while (readings_take(readings, &request, delay)) {
		delay = sources_serve(readings->sources, batch, &request);
		frame_readers_observe(readings->python, batch, 0);
		if (batch->events.count) {
			pool_send_readings(readings->pool, batch);
			batch = raw_batch_create();
		}
		if (clock_now() < next_check)
			continue;
		if (target_has_ended(readings->sources->target))
			eventfd_write(readings->ended, 1);
		next_check = clock_now() + CHECK_INTERVAL;
	}
	raw_batch_destroy(batch);
	return NULL;
}

bool readings_start(struct readings *readings, struct error *err)
{
	return thread_start(&readings->thread, "readings", readings_run, readings, err);
}

void readings_ask(struct readings *readings, struct sources_request *request)
{
	pthread_mutex_lock(&readings->lock);
	sources_request_move(&readings->waiting, request);
	pthread_mutex_unlock(&readings->lock);
	pthread_cond_signal(&readings->changed);
}

uint64_t readings_watermark(struct readings *readings)
{
	pthread_mutex_lock(&readings->lock);

	uint64_t waiting = readings->waiting.since, serving = readings->serving_since;

	pthread_mutex_unlock(&readings->lock);
	return MIN(waiting ? waiting : UINT64_MAX, serving ? serving : UINT64_MAX);
}

void readings_finish(struct readings *readings)
{
	pthread_mutex_lock(&readings->lock);
	readings->closed = true;
	pthread_mutex_unlock(&readings->lock);
	pthread_cond_signal(&readings->changed);
	thread_join(&readings->thread);
}

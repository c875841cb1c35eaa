// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/pusher.h"

#include "base/clock.h"

#define FIRST_BACKOFF (250 * MSEC)
#define LONGEST_BACKOFF (60 * SEC)
/* The server refuses profiles that are more than an hour old. */
#define OLDEST (55 * (60 * SEC))

static size_t upload_size(const struct upload *upload)
{
	return sizeof(*upload) + strlen(upload->series) + upload->size;
}

static struct upload *pusher_take(struct pusher *pusher)
{
	struct upload *upload = pusher->queue.at[0];

	vec_remove(&pusher->queue, 0, 1);
	pusher->size -= upload_size(upload);
	return upload;
}

/* With the lock held. False if the deadline comes first. */
static bool pusher_sleep(struct pusher *pusher, uint64_t delay)
{
	uint64_t until = clock_now() + delay, own = until + clock_offset;
	struct timespec when = { .tv_sec = (time_t)(own / SEC), .tv_nsec = (long)(own % SEC) };

	while (until < pusher->deadline && clock_now() < until)
		pthread_cond_clockwait(&pusher->changed, &pusher->lock, CLOCK_MONOTONIC, &when);
	return until < pusher->deadline;
}

/* With the lock held, which it lets go of meanwhile. False if the deadline has ended the tries. */
static bool pusher_deliver(struct pusher *pusher, const struct upload *upload)
{
	struct push_counts *counts = &pusher->counts;

	for (uint64_t backoff = FIRST_BACKOFF; clock_read(CLOCK_REALTIME) < upload->from + OLDEST;
	     backoff = MIN(2 * backoff, LONGEST_BACKOFF)) {
		struct error err = { 0 };
		uint64_t asked;

		pthread_mutex_unlock(&pusher->lock);

		enum push_result result = push_client_send(pusher->client, upload, &asked, &err);

		pthread_mutex_lock(&pusher->lock);
		counts->problem = err;
		if (result != PUSH_TRY_AGAIN) {
			(*(result == PUSH_TAKEN ? &counts->taken : &counts->refused))++;
			return true;
		}
		/* The random part keeps a fleet from coming back all at once. */
		uint64_t pause = backoff / 2 + map_mix(clock_now(), 0) % (backoff / 2);

		if (!pusher_sleep(pusher, MAX(asked, pause))) {
			counts->abandoned++;
			return false;
		}
	}
	counts->abandoned++;
	return true;
}

static void *pusher_run(void *data)
{
	struct pusher *pusher = data;

	pthread_mutex_lock(&pusher->lock);
	for (bool goes_on = true; goes_on;) {
		while (!pusher->queue.count && pusher->deadline == UINT64_MAX)
			pthread_cond_wait(&pusher->changed, &pusher->lock);
		if (!pusher->queue.count || clock_now() >= pusher->deadline)
			break;

		struct upload *upload = pusher_take(pusher);

		goes_on = pusher_deliver(pusher, upload);
		upload_destroy(upload);
	}
	pthread_mutex_unlock(&pusher->lock);
	return NULL;
}

bool pusher_init(struct pusher *pusher, const char *url, char *const settings[PUSH_SETTINGS],
		 size_t room, struct error *err)
{
	*pusher = (struct pusher){ .deadline = UINT64_MAX,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .room = room };
	pusher->client = push_client_create(url, settings, &pusher->deadline, err);
	return pusher->client;
}

bool pusher_start(struct pusher *pusher, struct error *err)
{
	return thread_start(&pusher->thread, "push", pusher_run, pusher, err);
}

void pusher_add(struct pusher *pusher, struct upload *upload)
{
	pthread_mutex_lock(&pusher->lock);
	for (; pusher->queue.count && pusher->size + upload_size(upload) > pusher->room;
	     pusher->counts.abandoned++)
		upload_destroy(pusher_take(pusher));
	vec_push(&pusher->queue, upload);
	pusher->size += upload_size(upload);
	pthread_cond_signal(&pusher->changed);
	pthread_mutex_unlock(&pusher->lock);
}

struct push_counts pusher_counts(struct pusher *pusher)
{
	pthread_mutex_lock(&pusher->lock);

	struct push_counts counts = pusher->counts;

	pthread_mutex_unlock(&pusher->lock);
	return counts;
}

void pusher_finish(struct pusher *pusher, uint64_t patience)
{
	pthread_mutex_lock(&pusher->lock);
	pusher->deadline = clock_now() + patience;
	pthread_cond_signal(&pusher->changed);
	pthread_mutex_unlock(&pusher->lock);
	thread_join(&pusher->thread);
	pusher->counts.abandoned += pusher->queue.count;
	vec_for_each(upload, &pusher->queue)
		upload_destroy(*upload);
	vec_free(&pusher->queue);
}

void pusher_deinit(struct pusher *pusher)
{
	pusher_finish(pusher, 0);
	push_client_destroy(pusher->client);
}

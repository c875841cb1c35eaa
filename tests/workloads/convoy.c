// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Three workers handle requests under a read lock. Once, rebuild_cache() holds it for 200 ms, in
 * twenty pauses of 10 ms, and all three wait. It prints the longest time that a worker took to get
 * the lock, in nanoseconds.
 *
 * With the argument `mutex`, rebuild_cache() wakes only one worker, and each then wakes the next.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

enum {
	WORKERS = 3,
	REQUESTS = 10, /* before the rebuild, and again after it */
	PAUSES = 20
};

static pthread_rwlock_t cache_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t halfway;
static bool uses_mutex;
static volatile unsigned long rebuilds;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static NOINLINE void handle_request(long long *longest)
{
	long long began = now();

	if (uses_mutex)
		pthread_mutex_lock(&cache_mutex);
	else
		pthread_rwlock_rdlock(&cache_lock);

	long long took = now() - began;

	if (uses_mutex)
		pthread_mutex_unlock(&cache_mutex);
	else
		pthread_rwlock_unlock(&cache_lock);
	if (took > *longest)
		*longest = took;
}

static NOINLINE void fetch_entries(void)
{
	for (int i = 0; i < PAUSES; i++)
		nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
}

static NOINLINE void rebuild_cache(void)
{
	if (uses_mutex)
		pthread_mutex_lock(&cache_mutex);
	else
		pthread_rwlock_wrlock(&cache_lock);
	pthread_barrier_wait(&halfway);
	fetch_entries();
	if (uses_mutex)
		pthread_mutex_unlock(&cache_mutex);
	else
		pthread_rwlock_unlock(&cache_lock);
	rebuilds++; /* so that unlocking is no tail call */
}

static void *serve(void *longest)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int i = 0; i < 2 * REQUESTS; i++) {
		/* The first meeting lets the rebuild begin, and at the second it has the lock. */
		for (int meeting = 0; i == REQUESTS && meeting < 2; meeting++)
			pthread_barrier_wait(&halfway);
		handle_request(longest);
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t workers[WORKERS];
	long long waits[WORKERS] = { 0 }, longest = 0;

	uses_mutex = argc > 1 && !strcmp(argv[1], "mutex");
	pthread_barrier_init(&halfway, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, serve, &waits[i]);
	pthread_barrier_wait(&halfway);
	rebuild_cache();
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(workers[i], NULL);
		longest = waits[i] > longest ? waits[i] : longest;
	}
	printf("%lld\n", longest);
	return 0;
}

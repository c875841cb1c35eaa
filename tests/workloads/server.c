// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A server in which 1 request in 100 takes a slow path: server [REQUESTS [THREADS [MICROSECONDS]]]
 *
 * handle() spends MICROSECONDS of CPU time in parse_request() and render_reply(). The slow path,
 * rebuild_cache(), adds 20 times as much, and then sleeps 10 times as long in wait_for_disk(). At
 * the end it prints a line a request: its number, and the nanoseconds measured inside handle() and
 * around it.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

struct request {
	long number;
	uint64_t inside, outside;
};

static struct request *requests;
static long count = 1000, threads = 1, unit = 1000000;

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline __attribute__((always_inline)) void work(long nanoseconds)
{
	for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)nanoseconds;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

static KEEP void parse_request(void)
{
	work(unit / 4);
}

static KEEP void render_reply(void)
{
	work(unit * 3 / 4);
}

static KEEP void wait_for_disk(void)
{
	nanosleep(&(struct timespec){ 10 * unit / 1000000000, 10 * unit % 1000000000 }, NULL);
}

static KEEP void rebuild_cache(void)
{
	work(20 * unit);
	wait_for_disk();
}

static KEEP void handle(struct request *request)
{
	uint64_t start = now(CLOCK_MONOTONIC);

	parse_request();
	if (request->number % 100 == 99)
		rebuild_cache();
	render_reply();
	request->inside = now(CLOCK_MONOTONIC) - start;
}

static KEEP void *serve(void *first)
{
	for (long i = (long)first; i < count; i += threads) {
		uint64_t start = now(CLOCK_MONOTONIC);

		requests[i].number = i;
		handle(&requests[i]);
		requests[i].outside = now(CLOCK_MONOTONIC) - start;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t workers[64] = { 0 };

	count = argc > 1 ? atol(argv[1]) : count;
	threads = argc > 2 ? atol(argv[2]) : threads;
	unit = argc > 3 ? 1000 * atol(argv[3]) : unit;
	requests = calloc((size_t)count + 1, sizeof(*requests));
	if (!requests || threads < 1 || threads > 64)
		return 2;
	for (long i = 1; i < threads; i++)
		if (pthread_create(&workers[i], NULL, serve, (void *)i))
			return 1;
	serve(NULL);
	for (long i = 1; i < threads; i++)
		pthread_join(workers[i], NULL);
	for (long i = 0; i < count; i++)
		printf("%ld %lu %lu\n", i, requests[i].inside, requests[i].outside);
	return 0;
}

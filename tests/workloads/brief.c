// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * brief THREADS MILLISECONDS: runs so many threads one after another, each for 0.2 to 0.6 ms of
 * CPU time in brief(), and then spins for MILLISECONDS in steady(). Prints the microseconds that
 * the threads used.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static long total;

static long thread_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static __attribute__((noinline)) void *brief(void *length)
{
	while (thread_microseconds() < *(long *)length)
		for (volatile int turn = 0; turn < 10000; turn = turn + 1)
			continue;
	total += thread_microseconds();
	return NULL;
}

static __attribute__((noinline)) void steady(long milliseconds)
{
	BURN(milliseconds);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		long length = 200 + left * 37 % 400;
		pthread_t thread;

		if (pthread_create(&thread, NULL, brief, &length))
			return 1;
		pthread_join(thread, NULL);
	}
	steady(strtol(argv[2], NULL, 10));
	printf("%ld\n", total);
	return 0;
}

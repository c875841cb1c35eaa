// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads that keep starting their successors, so that some start while a profiler attaches.
 * After a line of input, each runner that is left takes 10 page faults (see faults.h), and it ends.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "faults.h"

enum {
	RUNNERS = 8,
	IDLERS = 300
};

static atomic_bool settled;
static sem_t finished;
static pthread_attr_t detached;

static void *idle(void *unused)
{
	pause();
	return unused;
}

static NOINLINE void last_lap(void)
{
	FAULT(10);
}

static void *run(void *unused)
{
	pthread_t next;

	usleep(3000);
	if (!settled && !pthread_create(&next, &detached, run, NULL))
		return unused;
	last_lap();
	sem_post(&finished);
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&finished, 0, 0);
	pthread_attr_init(&detached);
	pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
	/* The idlers make attaching slow. */
	for (int i = 0; i < IDLERS + RUNNERS; i++)
		pthread_create(&thread, &detached, i < IDLERS ? idle : run, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	settled = 1;
	for (int i = 0; i < RUNNERS; i++)
		sem_wait(&finished);
	return 0;
}

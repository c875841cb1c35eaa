// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * contended ROUNDS: three threads wait for a lock whose holder sleeps, beside a pool of threads
 * that never get work. Two wait in post_entry() and one in audit_ledger(). At the end it prints the
 * microseconds that it measured in each.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

enum {
	POOL_THREADS = 8,
	WAITERS = 3
};

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_came = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t round_edge;
static atomic_long posting, auditing;
static long rounds;

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static APART void post_entry(void)
{
	long began = microseconds();

	pthread_mutex_lock(&ledger);
	posting += microseconds() - began;
	pthread_mutex_unlock(&ledger);
}

static APART void audit_ledger(void)
{
	long began = microseconds();

	pthread_mutex_lock(&ledger);
	auditing += microseconds() - began;
	pthread_mutex_unlock(&ledger);
}

static APART void *waiter(void *audits)
{
	pthread_setname_np(pthread_self(), "waiter");
	for (long round = 0; round < rounds; round++) {
		pthread_barrier_wait(&round_edge);
		(audits ? audit_ledger : post_entry)();
		pthread_barrier_wait(&round_edge);
	}
	return NULL;
}

static APART void *pool_wait_for_work(void *unused)
{
	pthread_setname_np(pthread_self(), "pool");
	pthread_mutex_lock(&queue);
	for (;;)
		pthread_cond_wait(&work_came, &queue);
	return unused;
}

static APART void flush_ledger(void)
{
	usleep(50000);
}

static APART void sync_ledger(void)
{
	usleep(50000);
}

int main(int argc, char **argv)
{
	pthread_t waiters[WAITERS], pool;

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
	pthread_barrier_init(&round_edge, NULL, WAITERS + 1);
	for (int i = 0; i < POOL_THREADS; i++)
		pthread_create(&pool, NULL, pool_wait_for_work, NULL);
	for (int i = 0; i < WAITERS; i++)
		pthread_create(&waiters[i], NULL, waiter, i ? NULL : &ledger);
	for (long round = 0; round < rounds; round++) {
		pthread_mutex_lock(&ledger);
		pthread_barrier_wait(&round_edge);
		flush_ledger();
		sync_ledger();
		pthread_mutex_unlock(&ledger);
		pthread_barrier_wait(&round_edge);
	}
	for (int i = 0; i < WAITERS; i++)
		pthread_join(waiters[i], NULL);
	printf("%ld %ld\n", posting, auditing);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The thread "waiter" blocks once, in blocked_here(), until a line of input comes. Then it prints
 * the least and the most microseconds that the thread can have spent off its CPU.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "faults.h"

static int gate[2];
static atomic_int waiter;

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOINLINE void *blocked_here(void *unused)
{
	char byte;

	pthread_setname_np(pthread_self(), "waiter");
	waiter = gettid();
	return read(gate[0], &byte, 1) == 1 ? NULL : unused;
}

static bool is_blocked(void)
{
	char path[FAULT_TEXT], text[FAULT_TEXT];

	snprintf(path, sizeof(path), "/proc/self/task/%d/wchan", waiter);
	return fault_read(path, text) && strstr(text, "pipe");
}

int main(void)
{
	long before = microseconds();
	pthread_t thread;

	if (pipe(gate) || pthread_create(&thread, NULL, blocked_here, NULL))
		return 1;
	do
		usleep(200);
	while (!is_blocked());
	usleep(200);

	long from = microseconds();

	getchar();

	long to = microseconds();

	if (write(gate[1], "", 1) != 1)
		return 1;
	pthread_join(thread, NULL);
	printf("%ld %ld\n", to - from, microseconds() - before);
	return 0;
}

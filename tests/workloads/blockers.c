// SPDX-License-Identifier: GPL-2.0-or-later
/* Blocks one thread in each function named in_*(), and exits once all of them are asleep. */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include "faults.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, unheld = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int silent_pipe[2], epoll, locked_file;
static atomic_long newest_thread;

static NOINLINE long in_epoll(void)
{
	return epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, -1);
}

static NOINLINE long in_poll(void)
{
	return poll(&(struct pollfd){ .fd = silent_pipe[0], .events = POLLIN }, 1, -1);
}

static NOINLINE long in_select(void)
{
	return select(0, NULL, NULL, NULL, NULL);
}

static NOINLINE long in_sleep(void)
{
	return sleep(1000);
}

static NOINLINE long in_pipe(void)
{
	char byte;

	return read(silent_pipe[0], &byte, 1);
}

static NOINLINE long in_mutex(void)
{
	return pthread_mutex_lock(&held);
}

static NOINLINE long in_condition(void)
{
	return pthread_cond_wait(&never, &unheld);
}

static NOINLINE long in_flock(void)
{
	return flock(locked_file, LOCK_EX);
}

static long (*blockers[])(void) = { in_epoll, in_poll,	in_select,    in_sleep,
				    in_pipe,  in_mutex, in_condition, in_flock };

static void *block(void *place)
{
	long (**blocker)(void) = place;

	if (*blocker == in_condition)
		pthread_mutex_lock(&unheld);
	newest_thread = syscall(SYS_gettid);
	(*blocker)();
	abort();
}

/* In an interruptible sleep, and off its CPU. */
static bool is_asleep(long thread)
{
	char path[64], text[FAULT_TEXT];

	snprintf(path, sizeof(path), "/proc/self/task/%ld/stat", thread);
	if (!fault_read(path, text) || !strstr(text, ") S "))
		return false;
	snprintf(path, sizeof(path), "/proc/self/task/%ld/wchan", thread);
	return fault_read(path, text) && *text != '0';
}

int main(void)
{
	pthread_t thread;

	epoll = epoll_create1(0);
	locked_file = open("lock", O_CREAT | O_RDWR, 0600);
	if (pipe(silent_pipe) || flock(open("lock", O_RDWR), LOCK_EX))
		err(1, "cannot make a pipe and a lock");
	pthread_mutex_lock(&held);
	for (size_t i = 0; i < sizeof(blockers) / sizeof(*blockers); i++) {
		newest_thread = 0;
		pthread_create(&thread, NULL, block, &blockers[i]);
		while (!is_asleep(newest_thread))
			usleep(1000);
	}
	return 0;
}

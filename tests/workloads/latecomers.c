// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process to attach to. It prints the id of a thread that spins in first_thread(), beside one
 * in second_thread(). On a line of input it starts late_thread() and a child in late_child(),
 * and loads the library LIBRARY and spins in its late_library(); then it ends.
 *
 * latecomers LIBRARY
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long result;

/* A macro, so that each user is a leaf of its own. */
#define SPIN(milliseconds)                                                 \
	for (struct timespec used = { 0 };                                 \
	     used.tv_sec * 1000 + used.tv_nsec / 1000000 < (milliseconds); \
	     clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))                \
		for (int i = 0; i < 100000; i++)                           \
	result++

static void *first_thread(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	SPIN(600000);
	return unused;
}

static void *second_thread(void *unused)
{
	SPIN(600001);
	return unused;
}

static void *late_thread(void *unused)
{
	SPIN(200);
	return unused;
}

static __attribute__((noinline)) void late_child(void)
{
	SPIN(201);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, second_thread, NULL);
	pthread_create(&thread, NULL, first_thread, NULL);
	if (argc < 2 || getchar() == EOF)
		return 1;
	if (!fork()) {
		late_child();
		_exit(0);
	}
	pthread_create(&thread, NULL, late_thread, NULL);

	void *library = dlopen(argv[1], RTLD_NOW);
	void (*late_library)(void) = library ? dlsym(library, "late_library") : NULL;

	if (late_library)
		late_library();
	pthread_join(thread, NULL);
	wait(NULL);
	return !late_library;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process that is costly to attach to. It prints a line when it is ready, and then its last
 * thread spins in crowd_spin().
 *
 *   crowd threads N    with N threads
 *   crowd mappings N   with executable mappings of N files, which it makes in the current folder
 *   crowd turnover N   with N threads that start and join short ones all the time
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *crowd_wait(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *crowd_spin(void *unused)
{
	puts("ready");
	fflush(stdout);
	for (volatile unsigned turns = 0;; turns++)
		;
	return unused;
}

static void *crowd_pass(void *unused)
{
	return unused;
}

static void *crowd_turn_over(void *unused)
{
	for (pthread_t thread; !pthread_create(&thread, NULL, crowd_pass, NULL);)
		pthread_join(thread, NULL);
	errx(1, "cannot start a thread");
	return unused;
}

static void add_thread(void *(*run)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 18);
	if (pthread_create(&thread, &attr, run, NULL))
		errx(1, "cannot start a thread");
	pthread_attr_destroy(&attr);
}

static void add_mapping(long number)
{
	char name[32];

	snprintf(name, sizeof(name), "code-%ld", number);

	int fd = open(name, O_RDWR | O_CREAT, 0644);

	if (fd < 0 || ftruncate(fd, 4096) ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "%s", name);
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: crowd threads|mappings|turnover N");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		if (!strcmp(argv[1], "mappings"))
			add_mapping(left);
		else if (!strcmp(argv[1], "turnover"))
			add_thread(crowd_turn_over);
		else if (left > 2)
			add_thread(crowd_wait);
	add_thread(crowd_spin);
	crowd_wait(NULL);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * resident STEP...: makes known amounts of memory resident. Sizes are in MiB.
 *
 *	anonymous N, shared N	maps and touches that much
 *	free			unmaps the last of those
 *	child			the further steps run in a child, which it waits for
 *	thread			the further steps run in a thread, once the first has exited
 *	peak			prints its ru_maxrss, in bytes
 *	hold			prints "holding", and waits to be killed
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char *block;
static size_t size;
static pthread_t first;

static void touch(const char *megabytes, int kind)
{
	size = strtoul(megabytes, NULL, 10) << 20;
	block = mmap(NULL, size, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
	for (size_t at = 0; at < size; at += 4096)
		block[at] = 1;
}

static void *run(void *steps)
{
	struct rusage usage;
	pthread_t thread;

	if (!pthread_equal(first, pthread_self()))
		pthread_join(first, NULL);
	for (char **step = steps; *step; step++) {
		if (!strcmp(*step, "anonymous")) {
			touch(*++step, MAP_PRIVATE);
		} else if (!strcmp(*step, "shared")) {
			touch(*++step, MAP_SHARED);
		} else if (!strcmp(*step, "free")) {
			munmap(block, size);
		} else if (!strcmp(*step, "child") && fork()) {
			wait(NULL);
			break;
		} else if (!strcmp(*step, "thread")) {
			pthread_create(&thread, NULL, run, step + 1);
			pthread_exit(NULL);
		} else if (!strcmp(*step, "peak")) {
			getrusage(RUSAGE_SELF, &usage);
			dprintf(STDOUT_FILENO, "%ld\n", usage.ru_maxrss * 1024);
		} else if (!strcmp(*step, "hold")) {
			dprintf(STDOUT_FILENO, "holding\n");
			pause();
		}
	}
	exit(0);
}

int main(int argc, char **argv)
{
	first = pthread_self();
	if (argc > 1)
		run(argv + 1);
	return 2;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * counted FIRST SECOND THREADS: a process to attach counters to, whose page faults are known
 * exactly. For each byte in the FIFO `go` it runs one round, and then writes a line to the FIFO
 * `done`. In a round each thread makes FIRST faults on the first CPU that it may use and SECOND on
 * the second. It prints their numbers, and starts with a round that maps all of its own pages.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static long faults[2];
static int cpus[2];

static void *make_faults(void *unused)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* Keeps this page from being part of a larger one. */
	madvise(page, 1, MADV_NOHUGEPAGE);
	for (;;) {
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < 2; i++) {
			cpu_set_t set;

			CPU_ZERO(&set);
			CPU_SET(cpus[i], &set);
			if (sched_setaffinity(0, sizeof(set), &set))
				err(1, "cannot move to CPU %d", cpus[i]);
			for (long left = faults[i]; left > 0; left--) {
				*(volatile char *)page = 1;
				madvise(page, 1, MADV_DONTNEED);
			}
		}
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

int main(int argc, char **argv)
{
	int go = open("go", O_RDWR), done = open("done", O_RDWR), found = 0;
	cpu_set_t allowed;
	pthread_t thread;

	if (argc != 4 || go < 0 || done < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		errx(2, "usage: mkfifo go done; counted FIRST SECOND THREADS");
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	cpus[1] = cpus[found - 1];
	printf("%d %d\n", cpus[0], cpus[1]);
	fflush(stdout);
	faults[0] = strtol(argv[1], NULL, 10);
	faults[1] = strtol(argv[2], NULL, 10);

	unsigned threads = (unsigned)strtoul(argv[3], NULL, 10);

	pthread_barrier_init(&barrier, NULL, threads + 1);
	while (threads--)
		if (pthread_create(&thread, NULL, make_faults, NULL))
			errx(1, "cannot start a thread");
	for (char byte = (char)write(go, "", 1); read(go, &byte, 1) == 1;) {
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
		if (write(done, "\n", 1) != 1)
			break;
	}
	return 1;
}

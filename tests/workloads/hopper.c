// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Hops between the first two CPUs that it may use, and does three quarters of its work on the
 * first. It prints their numbers.
 *
 *   hopper faults N          makes N page faults
 *   hopper spin MS           spins in on_first_cpu() and on_second_cpu()
 *   hopper steady ROUNDS     stays where it is, and runs the same instructions all the time
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

enum {
	HOPS = 10
};

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

static APART void make_faults(long count)
{
	static char *page;
	size_t size = (size_t)getpagesize();

	if (!page)
		page = mmap(NULL, 64 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	for (long i = 0; i < count; i++) {
		if (i % 64 == 0)
			madvise(page, 64 * size, MADV_DONTNEED);
		*(volatile char *)(page + i % 64 * size) = 1;
	}
}

static APART void on_first_cpu(long milliseconds)
{
	BURN(milliseconds);
}

static APART void on_second_cpu(long milliseconds)
{
	BURN(milliseconds);
}

static APART void steady(long rounds)
{
	for (volatile long turn = 0; turn < rounds; turn = turn + 1)
		;
}

int main(int argc, char **argv)
{
	int cpus[2], found = 0;
	cpu_set_t allowed;

	if (argc != 3 || sched_getaffinity(0, sizeof(allowed), &allowed))
		errx(2, "usage: hopper faults|spin|steady NUMBER");

	long amount = strtol(argv[2], NULL, 10);
	int faults = !strcmp(argv[1], "faults");

	if (!strcmp(argv[1], "steady")) {
		steady(amount);
		return 0;
	}
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	if (found == 1)
		cpus[1] = cpus[0];
	printf("%d %d\n", cpus[0], cpus[1]);
	for (int hop = 0; hop < HOPS; hop++) {
		move_to(cpus[0]);
		(faults ? make_faults : on_first_cpu)(amount * 3 / 4 / HOPS);
		move_to(cpus[1]);
		(faults ? make_faults : on_second_cpu)(amount / 4 / HOPS);
	}
	return 0;
}

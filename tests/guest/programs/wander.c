// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * wander MILLISECONDS [CPU...]: spends that much CPU time on each CPU in turn (0 1 0 1): 60% in
 * large(), 30% in medium() and 10% in small(). It prints the nanoseconds that it used in all. The
 * stand-in PMU gives a precise sample the address of their `imul`, where an interrupt
 * seldom lands.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/workloads/burn.h"

static long deadline;

static long used(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

#ifdef __x86_64__
#define LOOP                                                               \
	"lea 2f(%%rip), %%r14; mov $0x5a3b1e70, %%r15d; mov $500, %%ecx\n" \
	"1: .fill 200, 1, 0x90\n"                                          \
	"2: imul %%eax, %%eax; .fill 200, 1, 0x90\n"                       \
	"dec %%ecx; jnz 1b; xor %%r15d, %%r15d" :: : "rax",                \
						     "rcx",                \
						     "r14",                \
						     "r15",                \
						     "cc"
#else
#define LOOP ""
#endif

#define SPIN(nanoseconds)                                   \
	for (deadline += (nanoseconds); used() < deadline;) \
	__asm__ volatile(LOOP)

static APART void large(long tenth)
{
	SPIN(6 * tenth);
}

static APART void medium(long tenth)
{
	SPIN(3 * tenth);
}

static APART void small(long tenth)
{
	SPIN(tenth);
}

int main(int argc, char **argv)
{
	long tenth = argc > 1 ? strtol(argv[1], NULL, 10) * 100000 : 0;

	for (int i = 0; i < (argc > 2 ? argc - 2 : 4); i++) {
		cpu_set_t set;

		CPU_ZERO(&set);
		CPU_SET(argc > 2 ? strtol(argv[2 + i], NULL, 10) : i % 2, &set);
		if (sched_setaffinity(0, sizeof(set), &set))
			err(1, "cannot move to another CPU");
		deadline = used();
		large(tenth);
		medium(tenth);
		small(tenth);
	}
	printf("%ld\n", used());
	return 0;
}

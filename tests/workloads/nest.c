// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * nest [ROUNDS]: known stacks for perf to record at each page fault. Each round has
 *
 *   30 in main > outer > INNER > folded_in (inlined)
 *   10 in main > outer
 */
#include "faults.h"

#ifndef INNER
#define INNER inner
#endif

static inline __attribute__((always_inline)) void folded_in(void)
{
	FAULT(30);
}

static NOINLINE void INNER(void)
{
	folded_in();
}

static NOINLINE void outer(void)
{
	INNER();
	FAULT(10);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	usleep(1000); /* a context switch, however quiet the machine is */
	do
		outer();
	while (--rounds > 0);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * thirds MILLISECONDS...: spends that much CPU time in first(), second() and third(), in turn and
 * however busy the machine is. $NAME names its thread.
 */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void spend(double milliseconds, unsigned step)
{
	clock_t until = clock() + (clock_t)(milliseconds * CLOCKS_PER_SEC / 1000);

	/* Rounds of one length could fall in step with the sampler. */
	for (unsigned round = 0; clock() < until; round++)
		for (unsigned i = 500000 + round * round * 7919 % 1000000; i; i--)
			sink += step;
}

static __attribute__((noinline)) void first(double milliseconds)
{
	spend(milliseconds, 1);
}

static __attribute__((noinline)) void second(double milliseconds)
{
	spend(milliseconds, 2);
}

static __attribute__((noinline)) void third(double milliseconds)
{
	spend(milliseconds, 3);
}

int main(int argc, char **argv)
{
	void (*const parts[])(double) = { first, second, third };
	const char *name = getenv("NAME");

	if (name)
		prctl(PR_SET_NAME, name);
	for (int i = 1; i < argc; i++)
		parts[(i - 1) % 3](strtod(argv[i], NULL));
	return 0;
}

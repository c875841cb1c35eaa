// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs steady() for a second, sudden() for half a second, then steady() until it is ended. */
#include <stdio.h>
#include <time.h>

#ifdef __clang__
#define STEP __attribute__((noinline))
#else
#define STEP __attribute__((noipa))
#endif

static volatile unsigned long sink;

/* A macro, so that the time is its user's own. */
#define BURN(seconds, step)                                                               \
	for (clock_t end = clock() + (clock_t)((seconds)*CLOCKS_PER_SEC); clock() < end;) \
		for (int i = 0; i < 500000; i++)                                          \
	sink += (step)

static STEP void steady(double seconds)
{
	BURN(seconds, 1);
}

static STEP void sudden(double seconds)
{
	BURN(seconds, 2);
}

static STEP void serve(void)
{
	steady(1);
	sudden(0.5);
	steady(1);
	printf("\033[1mthe spike\033[0m is over\n");
	fflush(stdout);
	steady(300);
	sink++;
}

int main(void)
{
	serve();
	return !sink;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A known profile. All the time is in spin(), reached by three paths:
 *
 *   60%  main > cycle > large
 *   30%  main > cycle > medium > folded_in (inlined)
 *   10%  main > cycle > small > nest (200 frames, about 30 KiB)
 *
 * shares [CPU_SECONDS]
 */
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noinline))

enum {
	STEP = 170000,
	NESTING = 200
};

static volatile unsigned long result;

static KEPT void spin(unsigned long steps)
{
	unsigned long state = result;

	for (unsigned long i = 0; i < steps; i++)
		state = state * 2862933555777941757UL + (state >> 29) + i;
	result = state;
}

static inline __attribute__((always_inline)) void folded_in(void)
{
	spin(3UL * STEP);
	result++;
}

static KEPT void nest(int levels)
{
	volatile long room[16];

	room[levels % 16] = levels;
	if (levels > 1)
		nest(levels - 1);
	else
		spin(STEP);
	result += room[levels % 16];
}

static KEPT void large(void)
{
	spin(6UL * STEP);
	result++;
}

static KEPT void medium(void)
{
	folded_in();
	result++;
}

static KEPT void small(void)
{
	nest(NESTING);
	result++;
}

static KEPT void cycle(void)
{
	large();
	medium();
	small();
	result++;
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 2;

	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		cycle();
	return 0;
}

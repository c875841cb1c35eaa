// SPDX-License-Identifier: GPL-2.0-or-later
/* One link of a chain of calls, so that each can be compiled in its own way. */
#include "sampled.h"

#ifndef NAME
#define NAME main
#define NEXT last
#define LAST
#endif

int NEXT(void);

NOINLINE int NAME(void)
{
	volatile int room[50];

	room[0] = NEXT();
	return room[0];
}

#ifdef LAST
NOINLINE int last(void)
{
	TAKE_SAMPLES();
	return 0;
}
#endif

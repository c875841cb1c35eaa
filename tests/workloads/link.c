// SPDX-License-Identifier: GPL-2.0-or-later
/* One link of a chain of calls, so that each can be compiled in its own way. */
#include "burn.h"

#ifndef NAME
#define NAME main
#define NEXT last
#define LAST
#endif

int NEXT(void);

APART int NAME(void)
{
	volatile int room[50];

	room[0] = NEXT();
	return room[0];
}

#ifdef LAST
APART int last(void)
{
	BURN(150);
	return 0;
}
#endif

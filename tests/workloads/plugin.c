// SPDX-License-Identifier: GPL-2.0-or-later
/* A library whose run() spins in a function called NAME. */
#include "burn.h"

#ifndef NAME
#define NAME work
#endif

void run(long milliseconds);

APART static void NAME(long milliseconds)
{
	BURN(milliseconds);
}

APART void run(long milliseconds)
{
	NAME(milliseconds);
}

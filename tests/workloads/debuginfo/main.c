// SPDX-License-Identifier: GPL-2.0-or-later
/* main [MILLISECONDS]: spends that much CPU time in outer(), through spin(), which is inlined. */
#include <stdlib.h>
#include <time.h>

#include "chain.h"

static inline __attribute__((always_inline)) unsigned long spin(long milliseconds)
{
	unsigned long x = middle(milliseconds);

	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		x = outer(x); /* the real call */
	return x;
}

int main(int argc, char **argv)
{
	return spin(argc > 1 ? atol(argv[1]) : 200) == 42;
}

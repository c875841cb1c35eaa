// SPDX-License-Identifier: GPL-2.0-or-later
/* Spends its time in the vDSO, and in the stubs on the way there. */
#include <stdlib.h>

#include "burn.h"

APART int main(int argc, char **argv)
{
	struct timespec now;

	while (burn_clock() < (argc > 1 ? strtol(argv[1], NULL, 10) : 200))
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return 0;
}

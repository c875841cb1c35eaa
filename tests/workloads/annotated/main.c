// SPDX-License-Identifier: GPL-2.0-or-later
/* main HOT WARM: takes that many page faults on the hot line and the warm line of outer(). */
#include "chain.h"
#include "../faults.h"

NOINLINE volatile char *next_page(void)
{
	return fresh_page();
}

static NOINLINE void cold(void)
{
	*next_page() = 3; /* the cold line */
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 1;

	int hot = (int)strtol(argv[1], NULL, 10), warm = (int)strtol(argv[2], NULL, 10);

	/* The faults that next_page() takes at first are then not under outer(). */
	usleep(1);
	next_page();
	next_page();
	cold();
	outer(hot, warm); /* the real call */
	return 0;
}

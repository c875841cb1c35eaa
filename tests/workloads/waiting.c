// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * waiting [MILLISECONDS]: takes 40 page faults in steady(), spends that much CPU time in busy(),
 * says so, and sleeps until it is ended.
 */
#include "burn.h"
#include "faults.h"

static NOINLINE void steady(void)
{
	FAULT(40);
}

static NOINLINE void busy(long milliseconds)
{
	BURN(milliseconds);
}

static NOINLINE void serve(long milliseconds)
{
	steady();
	busy(milliseconds);
	printf("\033[1mthe work\033[0m is over\n");
	fflush(stdout);
	for (int i = 0; i < 6000; i++)
		usleep(100000);
}

int main(int argc, char **argv)
{
	serve(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}

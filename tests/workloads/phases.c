// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * phases EARLY LATE: takes that many page faults in early(), and then in late().
 * phases: takes one every 2 ms for ever, in early() until SIGUSR1 and then in late().
 *
 * $TOKEN is copied to its stack.
 */
#include <signal.h>

#include "faults.h"

static volatile sig_atomic_t is_late;

static void move_on(int number)
{
	is_late = number;
}

static NOINLINE void early(long count)
{
	FAULT(count);
}

static NOINLINE void late(long count)
{
	FAULT(count);
}

int main(int argc, char **argv)
{
	const char *token = getenv("TOKEN");
	char on_stack[64];

	snprintf(on_stack, sizeof(on_stack), "%s", token ? token : "");
	__asm__ volatile("" : : "r"(on_stack) : "memory");
	signal(SIGUSR1, move_on);
	if (argc > 2) {
		early(strtol(argv[1], NULL, 10));
		late(strtol(argv[2], NULL, 10));
		return 0;
	}
	for (;;) {
		(is_late ? late : early)(1);
		usleep(2000);
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* For workloads that must use a known amount of CPU time in a known function. */
#pragma once

#include <time.h>

/* A function that stays one, is called, and is returned from. */
#ifdef __clang__
#define APART __attribute__((noinline, disable_tail_calls))
#else
#define APART __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline __attribute__((always_inline)) long burn_clock(void)
{
	struct timespec now = { 0, 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (long)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Spins in the function that it is written in. */
#define BURN(milliseconds)                                                        \
	for (long until_ = burn_clock() + (milliseconds); burn_clock() < until_;) \
		for (volatile int turn_ = 0; turn_ < 200000; turn_ = turn_ + 1)   \
	continue

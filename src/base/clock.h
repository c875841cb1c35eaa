/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time, always in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define USEC ((uint64_t)1000)
#define MSEC (1000 * USEC)
#define SEC (1000 * MSEC)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SEC + (uint64_t)now.tv_nsec;
}

/* What our time namespace adds to CLOCK_MONOTONIC. Weak, so that this header links by itself. */
__attribute__((weak)) uint64_t clock_offset;

/* Sets clock_offset. Call it before any thread starts. */
void clock_init(void);
/* The same of any process, or of this one for 0. Leaves `offset` alone if /proc does not tell. */
void clock_read_offset(pid_t pid, uint64_t *offset);

/* The clock of raw events: the kernel's own CLOCK_MONOTONIC. */
static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC) - clock_offset;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* The innermost function of the workloads that test unwinding: it takes 3 page faults, or $FAULTS.
 */
#pragma once

/* For a program whose code lies apart from its headers: faults.h would touch all between them. */
#ifdef NO_FAULTS
#define constructor unused
#endif

#include "faults.h"

static NOINLINE long fault_count(void)
{
	const char *count = getenv("FAULTS");

	return count ? strtol(count, NULL, 10) : 3;
}

static NOINLINE void sampled(void)
{
	FAULT(fault_count());
}

/* Else a call in sampled() could be the first to touch a page of the stack, and fault too. */
static NOINLINE void touch_stack(void)
{
	volatile char below[256];

	below[0] = 0;
	(void)below[0];
}

#define TAKE_SAMPLES() (touch_stack(), sampled())

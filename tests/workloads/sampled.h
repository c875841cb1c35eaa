// SPDX-License-Identifier: GPL-2.0-or-later
/* The innermost function of the workloads that test unwinding: it takes exactly three page faults.
 */
#pragma once

/* For a program whose code lies apart from its headers: faults.h would touch all between them. */
#ifdef NO_FAULTS
#define constructor unused
#endif

#include "faults.h"

static NOINLINE void sampled(void)
{
	FAULT(3);
}

/* Else a call in sampled() could be the first to touch a page of the stack, and fault too. */
static NOINLINE void touch_stack(void)
{
	volatile char below[256];

	below[0] = 0;
	(void)below[0];
}

#define TAKE_SAMPLES() (touch_stack(), sampled())

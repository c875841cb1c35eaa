/* Two levels of inlined calls, in a header so that the file changes along the chain. */
#pragma once

#include "../faults.h"

static inline __attribute__((always_inline)) void inner(void)
{
	FAULT(7); /* the hot line */
}

static inline __attribute__((always_inline)) void middle(void)
{
	inner();
}

void outer(void);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Two calls deep of inlined code, in a header so that the file changes along the chain. */
#pragma once

static inline __attribute__((always_inline)) unsigned long inner(unsigned long x)
{
	return x / (x % 1021 + 3) + x * 31 + 7; /* the hot line */
}

static inline __attribute__((always_inline)) unsigned long middle(unsigned long x)
{
	return inner(x) ^ 5;
}

unsigned long outer(unsigned long x);

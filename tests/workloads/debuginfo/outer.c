// SPDX-License-Identifier: GPL-2.0-or-later
#include "chain.h"

__attribute__((noinline)) unsigned long outer(unsigned long x)
{
	for (int i = 0; i < 100000; i++)
		x = middle(x); /* the inlined call */
	return x;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A radix sort, for tables of addresses that are too long for qsort(). */
#pragma once

#include "base/macros.h"

/* Sorts items of 16 bytes by the uint64_t that each starts with. Equal ones keep their order. */
void sort_by_key(void *items, size_t count);

#define vec_sort_by_key(vec)                                                  \
	({                                                                    \
		_Static_assert(sizeof(*(vec)->at) == 16, "a key and 8 more"); \
		sort_by_key((vec)->at, (vec)->count);                         \
	})

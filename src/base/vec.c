// SPDX-License-Identifier: GPL-2.0-or-later
/* Grows an array. */
#include "base/vec.h"

void *vec_grow(void *at, size_t *capacity, size_t wanted, size_t size)
{
	*capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
	return mem_resize(at, *capacity, size);
}

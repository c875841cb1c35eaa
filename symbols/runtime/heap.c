// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells whether a process has a runtime that manages a heap of its own. */
#include "symbols/runtime/heap.h"

#include "symbols/runtime/runtime.h"

const char *runtime_own_heap(const struct space *space)
{
	for (size_t i = 0; i < space->runtime_count; i++)
		if (space->runtimes[i]->ops->heap)
			return space->runtimes[i]->ops->heap;
	return NULL;
}

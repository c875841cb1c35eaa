/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames that the kernel module copies at the sample itself: what to ask for, and reading it.
 */
#pragma once

#include "kmod/abi.h"
#include "symbols/runtime/python/layout.h"

/* A process's memory, with the copied parts as they were at the sample. */
struct python_copy {
	struct memory memory;
	struct memory *live;
	struct cursor all;  /* the record's runs */
	struct cursor rest; /* from the last one that was read */
};

void python_copy_init(struct python_copy *copy, struct memory *live, const void *runs, size_t size);
/* False unless the module copied all those bytes. */
bool python_copy_read(struct python_copy *copy, uint64_t address, void *into, size_t size);
/* The lists that hold all that reading a thread's frames needs, but for the names and lines. */
struct sampletop_lists python_copy_plan(const struct python_layout *layout, uint32_t tid,
					uint64_t state, uint64_t gil);

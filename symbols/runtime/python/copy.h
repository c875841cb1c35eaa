/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the frames that the kernel module or the preloaded library copied at the sample itself. */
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
/* Whether the copy is the preloaded library's, which names its PyThreadState; or 0 for none. */
bool python_copy_thread(const void *runs, size_t size, uint64_t *state);
/* False unless the module copied all those bytes. */
bool python_copy_read(struct python_copy *copy, uint64_t address, void *into, size_t size);
/* The lists that hold all that reading a thread's frames needs, but for the names and lines. */
struct sampletop_lists python_copy_plan(const struct python_layout *layout, uint32_t tid,
					uint64_t state, uint64_t gil);

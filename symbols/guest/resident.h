/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a process's memory, but no page that was never touched: reading would allocate that. */
#pragma once

#include "symbols/guest/ram.h"

struct resident_memory {
	struct memory memory;
	struct process_memory process;
	int pagemap;
	bool has_ended; /* as of the last read */
};

/* False with errno. Call resident_memory_deinit() either way. */
bool resident_memory_init(struct resident_memory *resident, uint32_t pid);
void resident_memory_deinit(struct resident_memory *resident);
/* The pages of at most one chunk that are in memory, and not swapped out. */
size_t resident_memory_list(struct resident_memory *resident, uint64_t start, uint64_t end,
			    uint64_t pages[GUEST_CHUNK_PAGES]);

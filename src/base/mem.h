/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocation that cannot fail: with no memory left, the program exits with a message. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

#define MEM_FRESH __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed memory for `count` items. */
void *mem_alloc(size_t count, size_t size) MEM_FRESH;
/* The same for a table that is used all over: a large one gets huge pages where it can. */
void *mem_alloc_dense(size_t count, size_t size) MEM_FRESH;
/* Asks the same for a large block that is about to be filled: a page fault costs more than that. */
void mem_prefer_huge_pages(void *block);
void *mem_resize(void *old, size_t count, size_t size) MEM_FRESH;
void *mem_copy(const void *bytes, size_t size) MEM_FRESH;
char *mem_strdup(const char *text) MEM_FRESH;
char *mem_strndup(const char *text, size_t most) MEM_FRESH;
char *mem_printf(const char *format, ...) PRINTF(1, 2) MEM_FRESH;

/* The bytes that this process may take: the least of the machine's, its cgroup's and its rlimits.
 */
size_t mem_available(void);
/* Makes malloc return large blocks at once, and reserve no address space for each thread. */
void mem_stay_compact(void);

#define mem_new(type) ((type *)mem_alloc(1, sizeof(type)))

static inline void mem_free_at(void *variable)
{
	free(*(void **)variable);
}

/* Frees a pointer variable when it goes out of scope. */
#define AUTO_FREE CLEANUP(mem_free_at)

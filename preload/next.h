/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the functions that the program would have called without this library. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "preload/base.h"

struct code_range {
	uintptr_t start, size;
};

struct next {
	/* These two can be called at any time, so that their fast paths need no check. */
	void *(*malloc)(size_t size);
	void (*free)(void *block);

	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *block, size_t size);
	int (*posix_memalign)(void **block, size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size); /* NULL in musl */
	void *(*mmap)(void *address, size_t size, int protection, int flags, int fd, off_t offset);
	int (*munmap)(void *address, size_t size);
	void *(*mremap)(void *address, size_t old_size, size_t size, int flags, ...);
	/* NULL unless it is the C library's: another, such as faketime's, may tell another time. */
	int (*clock_gettime)(clockid_t clock, struct timespec *now);

	/* The library that has malloc, unless that is the C library; and one loaded later. */
	struct code_range allocator, late_allocator;
	struct code_range loader;
	bool is_ready;
};

extern HIDDEN struct next next;

/* False only for a call that the search itself makes, which must then fail as if out of memory. */
bool next_find_all(void);

static inline bool next_is_ready(void)
{
	return LIKELY(next.is_ready) || next_find_all();
}

/* The module that holds an address. */
struct code_range next_module_of(const void *address);
/* A function in the module that holds `caller`, or in its dependencies; or NULL. */
void *next_find_from(const void *caller, const char *name);

static inline bool code_range_has(struct code_range range, const void *address)
{
	return (uintptr_t)address - range.start < range.size;
}

/* What an allocator asks for is the memory of the blocks that are counted already. */
static inline bool next_is_allocator(const void *address)
{
	return code_range_has(next.allocator, address) ||
	       code_range_has(next.late_allocator, address);
}

/* In new.c, for next_find_all(). */
void new_find_operators(void);

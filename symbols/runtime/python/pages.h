/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A cache of a process's pages, for one reading of a thread's frames. The pages that the thread's
 * last reading used are fetched with one system call, and mostly they are all that this one needs.
 */
#pragma once

#include "base/vec.h"
#include "symbols/runtime/python/copy.h"

enum {
	PYTHON_PAGE = 4096,
	PYTHON_PAGES_MAX = 64
};

struct python_page_list {
	uint64_t at[PYTHON_PAGES_MAX];
	size_t count;
};

struct python_pages {
	struct memory *memory;
	struct python_copy *copy; /* if set, it is read in place of the pages */
	VEC(struct python_page {
		uint64_t address;
		bool used;
		uint8_t bytes[PYTHON_PAGE];
	})
	all;
	size_t last; /* the page that was used last */
	bool failed; /* a read since python_pages_begin() */
};

void python_pages_deinit(struct python_pages *pages);
/* Forgets all pages, and fetches those listed. */
void python_pages_begin(struct python_pages *pages, const struct python_page_list *list);
/* A number of up to 8 bytes that lies within one page; or 0, with `failed` set. */
uint64_t python_pages_read(struct python_pages *pages, uint64_t address, size_t size);
void python_pages_list_used(const struct python_pages *pages, struct python_page_list *list);

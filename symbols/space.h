// SPDX-License-Identifier: GPL-2.0-or-later
/* A process's executable mappings. Private to symbols/. */
#pragma once

#include "symbols/module.h"

struct region {
	uint64_t start, end;
	uint64_t bias;	       /* an address less this is the module's offset */
	struct module *module; /* held; NULL for memory with generated code */
};

/*
 * The regions are sorted, with all the spare room at the last change. Mappings mostly come in
 * rising or falling order, so that adding one then moves no other.
 */
struct space {
	struct symbols *symbols;
	struct region *regions;
	size_t count, capacity, gap;
	uint32_t pid;
	struct root *root;
	struct jit *jit;	     /* held; NULL until a region needs it */
	struct runtime *runtimes[4]; /* held */
	size_t runtime_count;
	const char *runtime_advice;
	uint64_t program; /* the serial of the first file that was mapped, or 0 */
	bool sought_moved_text;
};

/* The mapping's path without " (deleted)". The caller frees it. */
char *space_file_path(const struct mapping *mapping);
/* NULL if the address is in no mapping. */
const struct region *space_find(const struct space *space, uint64_t address);

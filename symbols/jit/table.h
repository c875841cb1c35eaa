// SPDX-License-Identifier: GPL-2.0-or-later
/* Generated functions by address and time, in bounded memory. Starts as `{ 0 }`. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

#define JIT_CODE_MAX (16 * MIB)

struct jit_function {
	uint64_t start, size, time;
	uint16_t generation; /* tells it from others at its address; never 0 */
	bool unfinished;     /* its line in the map had no newline yet, so the name may grow */
	const char *name;
	const void *eh_frame; /* from a jitdump, or NULL */
	uint32_t eh_frame_size;
};

struct jit_table {
	VEC(struct jit_function *) functions; /* oldest first */
	struct map pages;		      /* a page's number to its functions, newest first */
	struct arena arena;
	size_t next_sweep; /* the arena's size at which to forget */
	uint16_t generation;
};

void jit_table_deinit(struct jit_table *table);
/*
 * Copies in code that replaces whatever it overlaps from its time on. Earlier results are then
 * invalid. Returns its generation, which is a new one unless it has one; or 0 if it is nonsense.
 */
uint16_t jit_table_add(struct jit_table *table, struct jit_function function);
/* What lay there at that time, or else the first that came later; or NULL. */
const struct jit_function *jit_table_find(const struct jit_table *table, uint64_t address,
					  uint64_t time);
const struct jit_function *jit_table_find_generation(const struct jit_table *table,
						     uint64_t address, uint16_t generation);

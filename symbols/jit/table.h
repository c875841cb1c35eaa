// SPDX-License-Identifier: GPL-2.0-or-later
/* Generated functions by address and time, in bounded memory. Starts as `{ 0 }`. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

#define JIT_CODE_MAX (16 * MIB)

struct jit_function {
	uint64_t start, time;
	uint32_t size;
	uint16_t generation; /* tells it from others at its address; never 0 */
	char name[];
};

struct jit_table {
	VEC(struct jit_function *) functions; /* oldest first */
	struct map pages;		      /* a page's number to its functions, newest first */
	struct arena arena;
	size_t next_sweep; /* the arena's size at which to forget */
	uint16_t generation;
};

void jit_table_deinit(struct jit_table *table);
/* Code that replaces whatever it overlaps from `time` on. Earlier results are then invalid. */
void jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t time,
		   const char *name, size_t name_size);
/* What lay there at that time, or else the first that came later; or NULL. */
const struct jit_function *jit_table_find(const struct jit_table *table, uint64_t address,
					  uint64_t time);
const struct jit_function *jit_table_find_generation(const struct jit_table *table,
						     uint64_t address, uint16_t generation);

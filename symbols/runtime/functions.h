/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The distinct frames of one process's runtime, by id. Starts as `{ 0 }`. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"
#include "symbols/symbols.h"

struct runtime_frame {
	const struct runtime_place *places;
	size_t count;
};

struct runtime_functions {
	VEC(struct runtime_frame) frames; /* by id, less 1 */
	struct map ids, texts;		  /* by hash */
	struct arena arena;
};

void runtime_functions_deinit(struct runtime_functions *functions);
/* The frame's id, or 0 if the table is full. */
uint64_t runtime_functions_add(struct runtime_functions *functions,
			       const struct runtime_place *places, size_t count);

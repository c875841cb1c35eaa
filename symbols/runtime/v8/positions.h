/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an offset in code to source positions and inlined calls. */
#pragma once

#include "symbols/runtime/v8/code.h"

enum {
	V8_INLINED_MAX = 64,
	V8_INLINING_SHIFT = 31,
	V8_INLININGS_MAX = 0xffff,
};

/*
 * A source position has a flag for one outside JavaScript, 30 bits of an offset in the script and
 * 16 of the index of an inlined call. The last two are stored plus 1.
 */
struct v8_position {
	int64_t offset; /* from which on it holds */
	uint64_t source;
};

struct v8_inlining {
	const struct v8_function *function;
	uint64_t call; /* the source position that it was inlined at */
};

typedef VEC(struct v8_position) v8_positions;

bool v8_code_read_tables(struct v8_heap *heap, struct v8_code *code);
/* What runs at an offset, innermost first. Returns how many places there are, or 0. */
size_t v8_code_places(const struct v8_code *code, uint64_t offset,
		      struct runtime_place places[V8_INLINED_MAX]);

/* Appends nothing if there is no table, as with --enable-lazy-source-positions. */
void v8_positions_decode(struct v8_heap *heap, uint64_t table, v8_positions *list);
/* The source position at an offset, or 0. */
uint64_t v8_positions_find(const struct v8_position *positions, size_t count, uint64_t offset);

/* maglev.c: works out the positions and the inlinings of code that has its instructions. */
void v8_maglev_positions(struct v8_heap *heap, struct v8_code *code, v8_positions *list);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A copy of what we need to know of one function's bytecode or machine code. */
#pragma once

#include "symbols/runtime/v8/function.h"

enum v8_tier {
	V8_BYTECODE,
	V8_BASELINE,
	V8_OPTIMISED,
	V8_REGEXP,
	V8_STUB,
};

enum {
	V8_WITNESSES = V8_FUNCTION_WITNESSES + 4,
	V8_CODE_MARGIN = 32,
};

struct v8_code {
	enum v8_tier tier;
	bool is_maglev;	      /* the quicker of the two optimising compilers made it */
	uint64_t start, size; /* of the instructions, or of the bytecodes */
	uint64_t identity;    /* differs for other code that later gets the same address */
	const struct v8_function *function; /* NULL for the last two tiers */
	uint64_t shared, bytecode;	    /* their tagged addresses, or 0 */
	struct v8_witness witnesses[V8_WITNESSES];

	/* From v8_code_read_tables(), in the heap's arena. */
	uint64_t positions_word, deopt_word;
	const struct v8_position *positions;
	const struct v8_inlining *inlinings;
	size_t position_count, inlining_count;
	uint32_t prologue_size;	     /* of baseline code */
	const uint8_t *instructions; /* of other code, with a margin of zeros each side; or NULL */
};

/* The machine code that holds an address. Its header is sought no lower than `floor`. */
bool v8_code_find(struct v8_heap *heap, uint64_t address, uint64_t floor, struct v8_code *code);
/* Fails unless that bytecode is the function's. */
bool v8_code_of_bytecode(struct v8_heap *heap, uint64_t bytecode, uint64_t shared,
			 struct v8_code *code);
/* Whether the heap still holds the same code there, by one read. A no may be wrong. */
bool v8_code_is_unchanged(struct v8_heap *heap, const struct v8_code *code);
/* The table of source positions of a function's bytecode, or 0. */
uint64_t v8_bytecode_positions(struct v8_heap *heap, uint64_t shared);

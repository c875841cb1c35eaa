/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name, file and lines of a JavaScript function, from its SharedFunctionInfo. */
#pragma once

#include "symbols/runtime/v8/heap.h"
#include "symbols/symbols.h"

struct v8_script {
	uint64_t identity;
	uint64_t first_read; /* a time */
	const char *path;    /* NULL for eval() and its like */
	bool is_library;
	bool is_module; /* and not from eval(), new Function() or vm.Script */
	int32_t line_offset;
	const uint32_t *line_starts; /* NULL if the source could not be read */
	size_t line_count;
};

/* It lasts as long as the heap's arena, and is the same wherever the collector moves the object. */
struct v8_function {
	uint64_t identity;
	const char *name;
	const struct v8_script *script;
	int32_t start, end; /* positions in the script's source */
};

/* A word of the heap, and what it held. */
struct v8_witness {
	uint64_t address, value;
};

enum {
	V8_FUNCTION_WITNESSES = 4
};

/*
 * NULL unless `shared` is a compiled function's. While the `witnesses` are unchanged, it is still
 * the same function; they may be NULL.
 */
const struct v8_function *v8_function_read(struct v8_heap *heap, uint64_t shared,
					   struct v8_witness *witnesses);
/* The place of a position in the source; its line is 0 for one outside the function. */
struct runtime_place v8_function_place(const struct v8_function *function, int32_t position);

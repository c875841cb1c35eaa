/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads CPython's code objects: a function's name, file and lines. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"
#include "symbols/runtime/python/layout.h"

/* It never changes, and lasts as long as its table. */
struct python_function {
	const char *name, *file;
	uint32_t first_line;
	uint32_t line_count;
	struct python_line {
		uint32_t end; /* of the bytecode that has this line */
		uint32_t line;
	} lines[];
};

/* The functions of all processes, each stored once. Safe in any thread. */
struct python_functions {
	pthread_mutex_t lock;
	struct map by_hash;
	struct arena arena;
};

/* A code object in one process. */
struct python_code {
	const struct python_function *function; /* NULL for one of the interpreter's own shims */
	uint64_t bytecode;
	uint32_t size;
	uint64_t identity; /* a hash of its fields, which shows when its address is used again */
};

void python_functions_deinit(struct python_functions *functions);
/* Reads only the object's header if `code` describes it already. False if it is no code object. */
bool python_code_read(struct python_code *code, const struct python_binary *binary,
		      struct memory *memory, struct python_functions *functions, uint64_t address);
/* The line of the instruction at that byte of the bytecode. */
uint32_t python_function_line(const struct python_function *function, uint32_t offset);

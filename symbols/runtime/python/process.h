/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the frames that a thread of a CPython process has now. One thread at a time may call it. */
#pragma once

#include "symbols/runtime/python/code.h"
#include "symbols/runtime/python/pages.h"
#include "symbols/unwind/unwinder.h"

struct python_frame {
	const struct python_function *function;
	uint64_t address;
	uint64_t bytecode;
	uint32_t size, offset; /* of the bytecode, and of the current instruction in it */
	/* The outermost frame that one call of the interpreter's loop runs. */
	bool is_entry;
	uint64_t anchor; /* from 3.11, for an entry: an address in that call's native frame */
};

/* A thread's frames at one moment, leaf first. One allocation. */
struct python_snapshot {
	uint64_t time; /* exactly the sample's if the thread is known not to have run since */
	uint64_t gil, gil_size;
	bool holds_gil;
	/* So many outer frames were also there, in the same calls, at `previous_time`. */
	size_t unchanged;
	uint64_t previous_time;
	size_t count;
	struct python_frame frames[];
};

struct python_process {
	struct python_binary binary;
	struct python_functions *functions;
	struct python_pages pages;
	struct map threads, codes; /* by tid, and by address */
	VEC(struct python_frame) frames;
};

void python_process_init(struct python_process *process, const struct python_binary *binary,
			 struct memory *memory, struct python_functions *functions);
void python_process_deinit(struct python_process *process);
/* NULL if the structures make no sense. The caller frees the result. */
struct python_snapshot *python_process_read(struct python_process *process, uint32_t tid,
					    uint64_t now);
/* The same from what was copied at a sample. NULL too if that lacks anything. */
struct python_snapshot *python_process_read_copy(struct python_process *process,
						 const struct unwind_input *sample);
/* What the module should copy, for a thread that has just been read. False if it is not known. */
bool python_process_plan(const struct python_process *process, uint32_t tid,
			 struct sampletop_lists *plan);

static inline size_t python_snapshot_size(size_t count)
{
	return sizeof(struct python_snapshot) + count * sizeof(struct python_frame);
}

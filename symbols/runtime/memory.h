/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads another address space. What it holds is untrusted, and may change between two reads. */
#pragma once

#include "base/macros.h"

#define MEMORY_READ_MAX (16 * MIB)

struct memory_range {
	uint64_t address;
	void *into;
	size_t size;
};

/* A process; in tests and fuzzers, any bytes. */
struct memory {
	/* Reads the ranges in order, and returns how many were read whole before one failed. */
	size_t (*read)(struct memory *memory, const struct memory_range *ranges, size_t count);
};

/* All of the bytes, or else false and zeros. More than MEMORY_READ_MAX fails, and writes nothing.
 */
bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size);
/* These give 0 where they cannot read. */
uint64_t memory_u64(struct memory *memory, uint64_t address);
uint32_t memory_u32(struct memory *memory, uint64_t address);
/* False unless the text and its NUL fit in `size` bytes. */
bool memory_read_string(struct memory *memory, uint64_t address, char *into, size_t size);

/* A live process, which is never stopped or written to. A read is one system call. */
struct process_memory {
	struct memory memory;
	uint32_t pid;
	int error; /* errno of the last read, or 0: ESRCH once it has ended, EPERM if forbidden */
};

void process_memory_init(struct process_memory *process, uint32_t pid);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Where the kernel's modules and BPF programs lie: kallsyms tells only where things start. */
#pragma once

#include "base/vec.h"
#include "symbols/types.h"

struct kernel_extents {
	struct kernel_extent {
		uint64_t start, end;
		char name[64];	   /* as in kallsyms: "[ext4]", "[bpf]" */
		char function[64]; /* a BPF program's short name, until kallsyms is read again */
	} * at;
	size_t count, capacity;
};

/* Replaces them with the running kernel's, and returns a number that changes when they do. */
uint64_t kernel_extents_read(struct kernel_extents *extents);
/* Adds one as a perf.data describes it. */
void kernel_extents_add_recorded(struct kernel_extents *extents, const struct mapping *mapping);
const struct kernel_extent *kernel_extents_find(const struct kernel_extents *extents,
						uint64_t address);

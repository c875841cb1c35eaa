// SPDX-License-Identifier: GPL-2.0-or-later
/* Who may have written a process's JIT files: anyone can put a perf-PID.map in /tmp. */
#pragma once

#include "base/macros.h"

struct jit_owner {
	uint32_t pid, inner_pid; /* the latter in its own namespace */
	uint32_t uid;
	uint64_t start; /* on CLOCK_MONOTONIC, or 0 if unknown */
	bool offline;
	uint64_t clock_offset; /* what its time namespace adds to that clock */
};

/* `parent` may be NULL. */
void jit_owner_init(struct jit_owner *owner, uint32_t pid, bool offline,
		    const struct jit_owner *parent);
/* Asks /proc again, if the process is still there. */
void jit_owner_identify(struct jit_owner *owner);
/* Whether the file belongs to the process's user or to root, and was written in its lifetime. */
bool jit_owner_wrote(const struct jit_owner *owner, int fd);
/* When the file was last written, on CLOCK_MONOTONIC. */
uint64_t jit_owner_write_time(int fd);

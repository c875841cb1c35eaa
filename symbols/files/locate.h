// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the very file that a process mapped, wherever it is by now. */
#pragma once

#include "symbols/files/root.h"
#include "symbols/types.h"

struct mapped_file {
	const struct mapping *mapping;
	const char *path; /* the mapping's, without " (deleted)" */
	struct root *root;
	uint32_t tid;  /* 0 if /proc knows nothing of the process */
	uint64_t time; /* when it was mapped, or 0 */
};

/* A descriptor; or -1 with errno, which is ESTALE if there was only some other file. */
int locate_file(const struct mapped_file *mapped);
/* `perf record` keeps a copy of each binary ("elf"), of the "vdso" and of "kallsyms". */
int locate_in_perf_cache(const char *build_id, const char *name);
/* A descriptor for a copy of our own vDSO, or -1. */
int locate_vdso(void);
/* Whether the file has the mapping's build id, or without one, its inode and age. */
bool locate_matches(int fd, const struct mapped_file *mapped);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Passes over all the entries of a section of call frame information. */
#pragma once

#include <libelf.h>

#include "base/vec.h"

struct cfi_bytes {
	const uint8_t *ident; /* the file's e_ident */
	Elf_Data *data;
	uint64_t address;
	bool is_eh_frame;
};

struct cfi_ranges {
	struct cfi_range {
		uint64_t start, size;
	} * at;
	size_t count, capacity;
};

/*
 * Before libdw sees them: empties those of discarded functions, which it would take for the code
 * that they reach over. False if they are not sane: it allocates by the numbers of registers, so
 * one damaged byte could cost gigabytes.
 */
bool cfi_entries_prepare(const struct cfi_bytes *bytes);
/* The extents of functions: libdw gives only those of single rows. */
void cfi_ranges_read(struct cfi_ranges *ranges, const struct cfi_bytes *bytes);
bool cfi_ranges_find(const struct cfi_ranges *ranges, uint64_t address, uint64_t *start,
		     uint64_t *size);

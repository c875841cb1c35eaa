// SPDX-License-Identifier: GPL-2.0-or-later
/* Indexes the entries (FDEs) of a section of call frame information, and extracts single ones. */
#pragma once

#include "base/buffer.h"

enum {
	CFI_ENTRIES_MAX = 1 << 22,
	CFI_EXTRACT_ADDRESS = 0x1000, /* any will do */
};

struct cfi_bytes {
	uint8_t *at;
	size_t size;
	uint64_t address;
	bool is_eh_frame, is_32bit;
};

struct cfi_function {
	uint64_t start;
	uint32_t size;
	uint32_t offset; /* of its FDE */
};

struct cfi_index {
	struct cfi_function *at;
	size_t count, capacity;
};

void cfi_index_build(struct cfi_index *index, const struct cfi_bytes *bytes);
/* Or NULL. */
const struct cfi_function *cfi_index_find(const struct cfi_index *index, uint64_t address);
/*
 * Appends an .eh_frame whose rule at CFI_EXTRACT_ADDRESS is the function's at `address`. It has
 * only the instructions that lead to that rule, so many addresses share it. False if they are
 * damaged or unreasonable: libdw allocates by the numbers in them, so one bad byte could cost
 * gigabytes.
 */
bool cfi_entry_extract(const struct cfi_bytes *bytes, const struct cfi_function *function,
		       uint64_t address, struct buffer *eh_frame);
/* The address of .eh_frame, from the start of an .eh_frame_hdr; or 0. */
uint64_t cfi_header_read(const struct cfi_bytes *header);

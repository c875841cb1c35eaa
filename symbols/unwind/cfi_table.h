/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The search table in .eh_frame_hdr, by which a large .eh_frame is read one function at a time. */
#pragma once

#include "base/map.h"
#include "symbols/unwind/cfi_entries.h"

/* Copies the bytes at a link-time address, and returns how many there were. */
struct cfi_reader {
	size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
	void *context;
};

struct cfi_table_row {
	int32_t start, entry; /* of a function and its FDE, from the header's address */
};

struct cfi_table {
	struct cfi_reader reader;
	uint64_t address;
	VEC(struct cfi_table_row) rows;
	struct buffer entries; /* those read so far */
	struct map places;     /* by an entry's address: its place there << 32 | its size */
	struct buffer section;
};

/* False, with nothing to free, unless the header has a sorted table in the usual encoding. */
bool cfi_table_init(struct cfi_table *table, struct cfi_reader reader, uint64_t address,
		    uint64_t size);
void cfi_table_deinit(struct cfi_table *table);
/*
 * An .eh_frame with only the last function that starts at or before the address, or an empty one.
 * It lasts until the next call.
 */
struct cfi_bytes cfi_table_fetch(struct cfi_table *table, uint64_t address);

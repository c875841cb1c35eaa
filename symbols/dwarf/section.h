/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A debug section whose bytes are read, or decompressed, only as far as they are asked for. The
 * file is never mapped, so one that is cut short under us gives a failed cursor and no signal.
 * All zeros is an empty section.
 */
#pragma once

#include "base/cursor.h"

enum dw_packing {
	DW_PLAIN,
	DW_ZLIB,
	DW_ZSTD
};

/* Where a section lies in its file. */
struct dw_extent {
	int fd;
	enum dw_packing packing;
	uint64_t offset, stored_size;
	uint64_t size; /* once unpacked */
};

struct dw_section {
	struct dw_extent extent;
	uint8_t *bytes;	  /* address space for all of it */
	uint8_t *present; /* plain: a flag for each block */
	size_t resident;  /* packed: the first `resident` bytes are there */
	struct dw_unpacker *unpacker;
	bool detached; /* all of it is in memory, and the file is closed */
};

void dw_section_deinit(struct dw_section *section);
/* Up to `size` bytes at `offset`. They last until the section is trimmed. */
struct cursor dw_section_read(struct dw_section *section, uint64_t offset, uint64_t size);
/* NULL unless a whole string is there. */
const char *dw_section_string(struct dw_section *section, uint64_t offset);
/* Entry `index` of the table of `size`-byte numbers at `base`. */
bool dw_section_entry(struct dw_section *section, uint64_t base, uint64_t index, size_t size,
		      uint64_t *entry);
/* Reads all of it, after which the descriptor is not used again. */
void dw_section_detach(struct dw_section *section);
/* Gives back the memory that is cheap to fill again. */
void dw_section_trim(struct dw_section *section);

/* A signed LEB128 number. */
static inline int64_t dw_signed(struct cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = cursor_varint(cursor);
	size_t bits = 7 * (before - cursor->left);

	return (int64_t)(bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits
								  : value);
}

/* The length that starts a unit or a line table, which also tells how wide its offsets are. */
static inline uint64_t dw_length(struct cursor *cursor, uint8_t *offset_size)
{
	uint64_t length = cursor_u32(cursor);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(cursor) : length;
}

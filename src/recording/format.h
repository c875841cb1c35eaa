/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The framing and the limits of a recording, as man/sampletop.5 specifies them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "symbols/types.h"

#define FORMAT_MAGIC "SAMPLTOP"
#define FORMAT_MARKER "\xf5STB"

enum {
	FORMAT_MAJOR = 1,
	FORMAT_MINOR = 2,

	FORMAT_BLOCK_LIMIT = 16 << 20, /* bytes of a payload, compressed or not */
	FORMAT_ROWS_LIMIT = 4 << 20,   /* bytes of one chunk's rows in memory */
	FORMAT_STACK_LIMIT = 2 * STACK_MAX_FRAMES,
	FORMAT_INLINE_LIMIT = 1024,
	FORMAT_SEGMENT_LIMIT = 1 << 20,
	/* All chunks so far expand to at most ALLOWANCE + RATIO times the file so far. */
	FORMAT_EXPANSION_ALLOWANCE = 64 << 20,
	FORMAT_EXPANSION_RATIO = 128,
};

struct file_header {
	char magic[8];
	uint16_t major, minor;
	uint32_t check; /* of the bytes before it */
};

enum block_kind {
	BLOCK_PADDING,
	BLOCK_CHUNK,
	BLOCK_INDEX,
	BLOCK_END
};

struct block_header {
	char marker[4];
	uint32_t kind;
	uint64_t position; /* where it was written: shows bytes that were removed or repeated */
	uint32_t segment;  /* of a chunk */
	uint32_t size, payload_check;
	uint32_t check; /* of the bytes before it */
};

_Static_assert(sizeof(struct file_header) == 16 && sizeof(struct block_header) == 32,
	       "headers are stored as they are in memory");

/* The payload of BLOCK_END is the position of the index. */
#define FORMAT_END_SIZE (sizeof(struct block_header) + sizeof(uint64_t))

uint32_t format_checksum(const void *bytes, size_t size);
struct file_header format_file_header(void);
bool format_file_header_is_intact(const struct file_header *header);

/* Fills in the marker and the checksums. */
void format_seal_block(struct block_header *header, const void *payload);
/* Takes a block's header from the cursor; false if an intact one is not next. */
bool format_take_block(struct cursor *cursor, struct block_header *header);
bool format_payload_is_intact(const struct block_header *header, const void *payload);

/* Whether a file of `position` bytes may expand to `expanded`. */
static inline bool format_may_expand(uint64_t position, uint64_t expanded)
{
	return sub_or_zero(expanded, FORMAT_EXPANSION_ALLOWANCE) / FORMAT_EXPANSION_RATIO <=
	       position;
}

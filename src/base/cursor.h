/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The bounds-checked reader for all binary input, which is little-endian. A read past the end
 * gives zeros and sets `failed`, which stays set: read a whole record, then test once.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "x86-64 and arm64 are little-endian");

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* The next `size` bytes, not aligned, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (size > cursor->left) {
		cursor->left = 0;
		cursor->failed = true;
		return NULL;
	}

	const uint8_t *bytes = cursor->at;

	if (size)
		cursor->at += size;
	cursor->left -= size;
	return bytes;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	uint64_t bytes;

	return cursor_take(cursor,
			   __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes);
}

/* A cursor over the next `size` bytes; a failed one if they are not there. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_take(cursor, size);

	return cursor->failed ? (struct cursor){ .failed = true } : cursor_over(bytes, size);
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, MIN(size, sizeof(value)));
	return value;
}

#define cursor_u8(cursor) ((uint8_t)cursor_uint(cursor, 1))
#define cursor_u16(cursor) ((uint16_t)cursor_uint(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_uint(cursor, 4))
#define cursor_u64(cursor) cursor_uint(cursor, 8)

/* An unsigned LEB128 number. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor_take(cursor, UINT64_MAX);
	return 0;
}

/* A string and its NUL; "" if the NUL is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const char *text = cursor_take(cursor, length + 1);

	return text ? text : "";
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bytes or text being put together. Starts as `{ 0 }`, and vec_free() frees it. */
#pragma once

#include "base/vec.h"

struct buffer {
	char *at;
	size_t count, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
/* An unsigned LEB128 number. */
void buffer_varint(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
/* The contents with a NUL after them, still the buffer's. */
char *buffer_text(struct buffer *buffer);

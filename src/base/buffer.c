// SPDX-License-Identifier: GPL-2.0-or-later
/* Appends bytes, text and numbers to a buffer. */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	vec_reserve(buffer, buffer->count + size);
	if (size)
		memcpy(buffer->at + buffer->count, bytes, size);
	buffer->count += size;
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
	vec_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->at[buffer->count++] = (char)(value | 0x80);
	buffer->at[buffer->count++] = (char)value;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);

	va_end(args);
	if (length <= 0)
		return;
	vec_reserve(buffer, buffer->count + (size_t)length + 1);
	va_start(args, format);
	vsnprintf(buffer->at + buffer->count, (size_t)length + 1, format, args);
	va_end(args);
	buffer->count += (size_t)length;
}

char *buffer_text(struct buffer *buffer)
{
	vec_reserve(buffer, buffer->count + 1);
	buffer->at[buffer->count] = '\0';
	return buffer->at;
}

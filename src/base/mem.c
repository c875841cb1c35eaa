// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *mem_check(void *memory)
{
	if (!memory) {
		fputs("sampletop: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *mem_alloc(size_t count, size_t size)
{
	return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return mem_check(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *bytes, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_strdup(const char *text)
{
	return mem_check(strdup(text));
}

char *mem_strndup(const char *text, size_t most)
{
	return mem_check(strndup(text, most));
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	return mem_check(length < 0 ? NULL : text);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the kernel's files that have a name and a number on each line. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* What follows `name` at the start of a line, or NULL. Include its colon or space. */
static inline const char *field_find(const char *text, const char *name)
{
	for (const char *at = text; at && (at = strstr(at, name)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(name);
	return NULL;
}

/* 0 if the text is NULL, or has no such line. */
static inline uint64_t field_number(const char *text, const char *name)
{
	const char *value = field_find(text, name);

	return value ? strtoull(value, NULL, 10) : 0;
}

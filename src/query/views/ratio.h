// SPDX-License-Identifier: GPL-2.0-or-later
/* Which pairs of counters make a ratio worth showing. */
#pragma once

#include "base/macros.h"

struct ratio {
	const char *name; /* "instructions a cycle" */
	bool is_percent;
};

/* "cycles" in "cpu_core/cycles/u" or "cycles:u". Sets its length. */
const char *ratio_bare_name(const char *name, size_t *length);
/* For two events' names, in any of their spellings; a NULL name if they make none. */
struct ratio ratio_find(const char *numerator, const char *denominator);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The value of --in-calls: a timed function, and the duration that parts its slow and fast calls.
 */
#pragma once

#include "base/error.h"

struct call_choice {
	char *function; /* "handle" or "libfoo.so:handle"; whoever parsed it frees this */
	bool has_limit, is_percentile;
	uint64_t limit; /* in nanoseconds, or in parts of a percent: see PERCENTILE_UNIT */
};

/* Reads FUNCTION[:TIME] or FUNCTION:pNN. Fails with a usage error that names the flag. */
bool call_choice_parse(struct call_choice *choice, const char *flag, const char *text,
		       struct error *err);
/* Without the suffixes of the compiler's copies, which are timed as one. The caller frees it. */
char *call_name_of(const char *function);
/* Whether --calls would take the name for this function. */
bool call_name_matches(const char *name, const char *function, const char *module_path);

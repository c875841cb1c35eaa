/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pairs the functions of two profiles for a diff. They may come from different builds, so module
 * paths, line numbers and the suffixes of compiler clones do not count. Functions that share a name
 * pair by file, and then by their order in it. Where that is not certain, they share one row.
 */
#pragma once

#include "query/function_names.h"
#include "query/site.h"

/* Starts as `{ 0 }`. */
struct pairing {
	struct map pairs; /* by variant id and profile, for the names that have qualifiers */
	struct arena arena;
};

/* Either may be NULL. */
void pairing_init(struct pairing *pairing, const struct function_names *now,
		  const struct function_names *baseline);
void pairing_deinit(struct pairing *pairing);

/* Equal for the sites of functions that pair. */
uint64_t pairing_key(const struct pairing *pairing, const struct site *site, bool of_baseline);
/* The site under the name of its pair, which lasts as long as the pairing. */
struct site pairing_site(const struct pairing *pairing, const struct site *site, bool of_baseline);
/* What the baseline calls the function that has this name now. It may be that same name. */
const char *pairing_baseline_name(const struct pairing *pairing, const char *name);

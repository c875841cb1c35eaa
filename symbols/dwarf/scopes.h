/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions and inlined calls of one unit, by address. Starts as `{ 0 }`. */
#pragma once

#include "symbols/dwarf/ranges.h"

struct dw_scope {
	const char *name; /* NULL until its user has worked it out */
	uint32_t die;	  /* from the start of the unit */
	uint32_t caller;  /* for dw_scopes_get(), or 0 in a function that is not inlined */
	uint32_t call_file, call_line;
};

struct dw_scopes {
	VEC(struct dw_scope) list; /* a caller comes before its callees */
	struct dw_ranges ranges;
};

void dw_scopes_load(struct dw_scopes *scopes, const struct dw_unit *unit);
void dw_scopes_deinit(struct dw_scopes *scopes);

/* NULL for 0. */
static inline struct dw_scope *dw_scopes_get(const struct dw_scopes *scopes, uint32_t number)
{
	return number ? &scopes->list.at[number - 1] : NULL;
}

/* The innermost at the address, or NULL. */
static inline struct dw_scope *dw_scopes_find(const struct dw_scopes *scopes, uint64_t address)
{
	return dw_scopes_get(scopes, dw_ranges_find(&scopes->ranges, address, UINT32_MAX));
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The addresses that entries cover, and the search for the entry that covers an address. */
#pragma once

#include "symbols/dwarf/die.h"

struct dw_range {
	uint64_t low, high;
	uint32_t owner; /* not 0 */
	uint32_t outer; /* 1 + the index of the last earlier range that reaches past `low`, or 0 */
};

struct dw_ranges {
	struct dw_range *at;
	size_t count, capacity;
};

/* Leaves out a range that is empty, or that belongs to code that the linker dropped. */
void dw_ranges_add(struct dw_ranges *ranges, const struct dw_unit *unit, uint64_t low,
		   uint64_t high, uint32_t owner);
/* Adds the entry's ranges, and says whether it has any. */
bool dw_ranges_add_die(struct dw_ranges *ranges, const struct dw_unit *unit,
		       const struct dw_die *die, uint32_t owner);
/* Call this between the last addition and the first search. */
void dw_ranges_finish(struct dw_ranges *ranges);
/* The greatest owner of the address below `below`, or 0. Ranges may overlap in any way. */
uint32_t dw_ranges_find(const struct dw_ranges *ranges, uint64_t address, uint32_t below);

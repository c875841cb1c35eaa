// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which units may cover an address. .debug_aranges says so without a look at any unit. clang writes
 * none, so the units that it leaves out are asked for their own ranges when it first fails.
 */
#pragma once

#include "symbols/dwarf/ranges.h"

enum dw_directory_part {
	DW_FROM_ARANGES,
	DW_FROM_UNITS,
	DW_DIRECTORY_PARTS
};

/* Starts as `{ 0 }`. */
struct dw_directory {
	size_t parts_read;
	struct dw_ranges parts[DW_DIRECTORY_PARTS]; /* their owners are in `units`, from 1 */
	VEC(uint64_t) units;			    /* offsets */
};

/* Starts with its address, and zeros. */
struct dw_search {
	uint64_t address;
	uint64_t unit; /* the offset of the one just found */
	size_t part;
	uint32_t owner;
};

/* False when there are no more. It may trim the object. */
bool dw_directory_next(struct dw_directory *directory, struct dw_object *object,
		       struct dw_search *search);
void dw_directory_deinit(struct dw_directory *directory);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the entries (DIEs) of a unit, and of their attributes only those that name code. */
#pragma once

#include "symbols/dwarf/unit.h"

enum dw_slot {
	DW_SLOT_IGNORED,
	DW_SLOT_SIBLING,
	DW_SLOT_NAME,
	DW_SLOT_LINKAGE_NAME,
	DW_SLOT_ORIGIN, /* DW_AT_abstract_origin or DW_AT_specification */
	DW_SLOT_LOW_PC,
	DW_SLOT_HIGH_PC,
	DW_SLOT_RANGES,
	DW_SLOT_CALL_FILE,
	DW_SLOT_CALL_LINE,
	DW_SLOT_DECL_FILE,
	DW_SLOT_DECL_LINE,
	DW_SLOT_DECL_COLUMN,
	DW_SLOT_EXTERNAL,
	DW_SLOT_LANGUAGE,
	DW_SLOT_COMP_DIR,
	DW_SLOT_STMT_LIST,
	DW_SLOT_DWO_NAME,
	DW_SLOT_DWO_ID,
	DW_SLOT_ADDR_BASE,
	DW_SLOT_STR_OFFSETS_BASE,
	DW_SLOT_RNGLISTS_BASE,
	DW_SLOT_GNU_RANGES_BASE,
	DW_SLOTS
};

struct dw_die {
	struct dw_value at[DW_SLOTS];
};

/* Walks a unit in order. After each dw_die_next(), call dw_die_read() or dw_die_skip(). */
struct dw_walk {
	uint64_t offset; /* of the current entry */
	uint32_t tag;	 /* 0 where a list of children ends */
	bool has_children;

	const struct dw_unit *unit;
	const struct dw_abbrev_table *table;
	const struct dw_abbrev *abbrev;
	struct cursor bytes;
};

/* From the entry at `offset` to the end of the unit. */
struct dw_walk dw_die_walk(const struct dw_unit *unit, uint64_t offset);
/* False at the end of the unit, and on damage. */
bool dw_die_next(struct dw_walk *walk);
void dw_die_read(struct dw_walk *walk, struct dw_die *die);
void dw_die_skip(struct dw_walk *walk);
/* Goes on at a later entry. */
void dw_die_jump(struct dw_walk *walk, uint64_t offset);

/* Reads one entry without loading the rest of its unit. Returns its tag, or 0. */
uint32_t dw_die_at(struct dw_place place, struct dw_die *die);

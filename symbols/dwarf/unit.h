/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A unit of .debug_info: its header, and the tables through which its values are looked up. */
#pragma once

#include "symbols/dwarf/form.h"
#include "symbols/dwarf/object.h"

struct dw_die;

struct dw_unit {
	struct dw_object *object;
	struct dw_object *linked; /* where its addresses are: not `object`, for a split unit */
	uint64_t offset, root, end;
	uint64_t abbrev_offset;
	struct dw_format format;
	bool is_type;
	bool has_bases; /* its root has been read */
	bool is_cplusplus;
	uint64_t dwo_id;
	uint64_t base_address, addr_base, str_offsets_base, rnglists_base;
	uint64_t ranges_base; /* added to DW_AT_ranges in a split unit */
};

/* Where an entry is. `unit` is NULL for none. */
struct dw_place {
	const struct dw_unit *unit;
	uint64_t offset;
};

/* Reads the header at `offset` alone. */
bool dw_unit_read_header(struct dw_unit *unit, struct dw_object *object, uint64_t offset);
/* Reads the root entry, and takes over the bases that it gives. Returns its tag, or 0. */
uint32_t dw_unit_read_root(struct dw_unit *unit, struct dw_die *root);

/* NULL if the value is no string. It lasts until the object is trimmed. */
const char *dw_unit_string(const struct dw_unit *unit, struct dw_value value);
/* False if the value is no address. */
bool dw_unit_address(const struct dw_unit *unit, struct dw_value value, uint64_t *address);
struct dw_place dw_unit_follow(const struct dw_unit *unit, struct dw_value reference);

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#include "symbols/dwarf/die.h"

enum {
	HEADER_MAX = 40,
	LANG_C_PLUS_PLUS_17 = 0x2a,
	LANG_C_PLUS_PLUS_20 = 0x2b
};

static void read_version_5(struct dw_unit *unit, struct cursor *bytes)
{
	uint8_t type = cursor_u8(bytes);

	unit->format.address_size = cursor_u8(bytes);
	unit->abbrev_offset = cursor_uint(bytes, unit->format.offset_size);
	unit->is_type = type == DW_UT_type || type == DW_UT_split_type;
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->dwo_id = cursor_u64(bytes);
}

bool dw_unit_read_header(struct dw_unit *unit, struct dw_object *object, uint64_t offset)
{
	struct dw_section *info = &object->sections[DW_INFO];
	struct cursor bytes = dw_section_read(info, offset, HEADER_MAX);
	struct dw_format *format = &unit->format;
	uint64_t window_end = offset + bytes.left;

	*unit = (struct dw_unit){ .object = object, .linked = object, .offset = offset };

	uint64_t length = dw_length(&bytes, &format->offset_size);
	uint64_t start = window_end - bytes.left;

	unit->end = start + length;
	format->version = cursor_u16(&bytes);
	if (format->version == 5) {
		read_version_5(unit, &bytes);
	} else {
		unit->abbrev_offset = cursor_uint(&bytes, format->offset_size);
		format->address_size = cursor_u8(&bytes);
	}
	unit->root = window_end - bytes.left;
	return !bytes.failed && length <= info->extent.size - start && unit->root <= unit->end &&
	       format->version >= 2 && format->version <= 5 &&
	       (format->address_size == 4 || format->address_size == 8);
}

static bool is_cplusplus(uint64_t language)
{
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == LANG_C_PLUS_PLUS_17 || language == LANG_C_PLUS_PLUS_20;
}

static void take_number(uint64_t *number, struct dw_value value)
{
	if (value.form)
		*number = value.number;
}

uint32_t dw_unit_read_root(struct dw_unit *unit, struct dw_die *root)
{
	uint32_t tag = unit->is_type ? 0 : dw_die_at((struct dw_place){ unit, unit->root }, root);

	if (!tag)
		return 0;
	take_number(&unit->dwo_id, root->at[DW_SLOT_DWO_ID]);
	take_number(&unit->addr_base, root->at[DW_SLOT_ADDR_BASE]);
	take_number(&unit->str_offsets_base, root->at[DW_SLOT_STR_OFFSETS_BASE]);
	take_number(&unit->rnglists_base, root->at[DW_SLOT_RNGLISTS_BASE]);
	dw_unit_address(unit, root->at[DW_SLOT_LOW_PC], &unit->base_address);
	unit->is_cplusplus = is_cplusplus(root->at[DW_SLOT_LANGUAGE].number);
	unit->has_bases = true;
	return tag;
}

static const char *indexed_string(const struct dw_unit *unit, uint64_t index)
{
	struct dw_section *sections = unit->object->sections;
	uint64_t offset;

	if (!dw_section_entry(&sections[DW_STR_OFFSETS], unit->str_offsets_base, index,
			      unit->format.offset_size, &offset))
		return NULL;
	return dw_section_string(&sections[DW_STR], offset);
}

const char *dw_unit_string(const struct dw_unit *unit, struct dw_value value)
{
	struct dw_object *object = unit->object;

	switch (value.form) {
	case DW_FORM_string:
		return value.text;
	case DW_FORM_strp:
		return dw_section_string(&object->sections[DW_STR], value.number);
	case DW_FORM_line_strp:
		return dw_section_string(&object->sections[DW_LINE_STR], value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		object = object->supplement;
		return object ? dw_section_string(&object->sections[DW_STR], value.number) : NULL;
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return indexed_string(unit, value.number);
	default:
		return NULL;
	}
}

bool dw_unit_address(const struct dw_unit *unit, struct dw_value value, uint64_t *address)
{
	switch (value.form) {
	case DW_FORM_addr:
		*address = value.number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return dw_section_entry(&unit->linked->sections[DW_ADDR], unit->addr_base,
					value.number, unit->format.address_size, address);
	default:
		return false;
	}
}

static int compare_to_unit(const void *key, const void *item)
{
	const struct dw_unit *unit = *(struct dw_unit *const *)item;
	uint64_t offset = *(const uint64_t *)key;

	return offset < unit->root ? -1 : offset >= unit->end;
}

static void list_units_past(struct dw_object *object, uint64_t offset)
{
	struct dw_unit header;

	while (object->listed_end <= offset &&
	       dw_unit_read_header(&header, object, object->listed_end)) {
		vec_push(&object->units, mem_copy(&header, sizeof(header)));
		object->listed_end = header.end;
	}
}

static struct dw_place place_in(struct dw_object *object, uint64_t offset)
{
	struct dw_unit **unit = NULL;
	struct dw_die root;

	if (object)
		list_units_past(object, offset);
	if (object && object->units.count)
		unit = bsearch(&offset, object->units.at, object->units.count, sizeof(*unit),
			       compare_to_unit);
	if (!unit || (!(*unit)->has_bases && !dw_unit_read_root(*unit, &root)))
		return (struct dw_place){ 0 };
	return (struct dw_place){ *unit, offset };
}

struct dw_place dw_unit_follow(const struct dw_unit *unit, struct dw_value reference)
{
	switch (reference.form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return (struct dw_place){ unit, unit->offset + reference.number };
	case DW_FORM_ref_addr:
		return place_in(unit->object, reference.number);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return place_in(unit->object->supplement, reference.number);
	default:
		return (struct dw_place){ 0 };
	}
}

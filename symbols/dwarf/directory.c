// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/directory.h"

/* One unit's set of ranges. */
static void read_set(struct dw_directory *directory, struct dw_object *object, struct cursor *bytes)
{
	const struct dw_unit any = { .linked = object };
	const uint8_t *start = bytes->at;
	uint8_t offset_size;
	struct cursor set = cursor_split(bytes, dw_length(bytes, &offset_size));
	uint16_t version = cursor_u16(&set);
	uint64_t unit = cursor_uint(&set, offset_size);
	size_t size = cursor_u8(&set);
	uint8_t selector_size = cursor_u8(&set);

	if (version != 2 || (size != 4 && size != 8) || selector_size)
		return;
	vec_push(&directory->units, unit);
	cursor_take(&set, roundup(set.at - start, 2 * size) - (set.at - start));
	while (set.left) {
		uint64_t low = cursor_uint(&set, size);

		dw_ranges_add(&directory->parts[DW_FROM_ARANGES], &any, low,
			      low + cursor_uint(&set, size), directory->units.count);
	}
}

static void read_aranges(struct dw_directory *directory, struct dw_object *object)
{
	struct cursor bytes = dw_section_read(&object->sections[DW_ARANGES], 0, UINT64_MAX);

	while (bytes.left)
		read_set(directory, object, &bytes);
}

static void read_other_units(struct dw_directory *directory, struct dw_object *object)
{
	struct map known = { 0 };
	struct dw_unit unit;
	struct dw_die root;

	vec_for_each(offset, &directory->units)
		map_put(&known, *offset, 1);
	for (uint64_t at = 0; dw_unit_read_header(&unit, object, at); at = unit.end) {
		if (!map_get(&known, at) && dw_unit_read_root(&unit, &root) &&
		    dw_ranges_add_die(&directory->parts[DW_FROM_UNITS], &unit, &root,
				      directory->units.count + 1))
			vec_push(&directory->units, at);
		dw_object_trim(object);
	}
	map_deinit(&known);
}

bool dw_directory_next(struct dw_directory *directory, struct dw_object *object,
		       struct dw_search *search)
{
	for (; search->part < DW_DIRECTORY_PARTS; search->part++) {
		struct dw_ranges *part = &directory->parts[search->part];

		if (search->part == directory->parts_read) {
			(search->part == DW_FROM_ARANGES ? read_aranges
							 : read_other_units)(directory, object);
			dw_ranges_finish(part);
			directory->parts_read++;
		}
		search->owner = dw_ranges_find(part, search->address, search->owner ?: UINT32_MAX);
		if (search->owner) {
			search->unit = directory->units.at[search->owner - 1];
			return true;
		}
	}
	return false;
}

void dw_directory_deinit(struct dw_directory *directory)
{
	for (size_t i = 0; i < DW_DIRECTORY_PARTS; i++)
		vec_free(&directory->parts[i]);
	vec_free(&directory->units);
}

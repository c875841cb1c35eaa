// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/split.h"

#include <dwarf.h>

/* Where a unit's parts start in each section: at 0, except in a package. */
struct parts {
	uint64_t info, abbrev, str_offsets, rnglists;
};

/* A package's hash table from unit ids to rows of section offsets. */
struct package_index {
	uint16_t version;
	uint32_t columns, rows, slots;
	const uint8_t *ids, *row_numbers, *column_kinds, *offsets;
};

static uint64_t entry_at(const uint8_t *table, uint64_t index, size_t size)
{
	struct cursor bytes = cursor_over(table + index * size, size);

	return cursor_uint(&bytes, size);
}

static bool read_index(struct dw_object *package, struct package_index *index)
{
	struct cursor bytes = dw_section_read(&package->sections[DW_CU_INDEX], 0, UINT64_MAX);

	index->version = cursor_u32(&bytes);
	index->columns = cursor_u32(&bytes);
	index->rows = cursor_u32(&bytes);
	index->slots = cursor_u32(&bytes);
	index->ids = cursor_take_array(&bytes, index->slots, 8);
	index->row_numbers = cursor_take_array(&bytes, index->slots, 4);
	index->column_kinds = cursor_take_array(&bytes, index->columns, 4);
	index->offsets = cursor_take_array(&bytes, (uint64_t)index->rows * index->columns, 4);
	return !bytes.failed;
}

/* Rows count from 1; 0 is none. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
	uint64_t step = id >> 32 | 1;

	for (uint64_t tries = 0; tries < index->slots; tries++) {
		uint64_t slot = (id + tries * step) & (index->slots - 1);
		uint64_t row = entry_at(index->row_numbers, slot, 4);

		if (!row || entry_at(index->ids, slot, 8) == id)
			return row <= index->rows ? row : 0;
	}
	return 0;
}

static bool find_parts(struct dw_object *package, uint64_t id, struct parts *parts)
{
	struct package_index index;
	uint64_t row = read_index(package, &index) ? find_row(&index, id) : 0;

	for (uint32_t column = 0; row && column < index.columns; column++) {
		uint64_t kind = entry_at(index.column_kinds, column, 4);
		uint64_t offset = entry_at(index.offsets, (row - 1) * index.columns + column, 4);

		if (kind == DW_SECT_INFO)
			parts->info = offset;
		else if (kind == DW_SECT_ABBREV)
			parts->abbrev = offset;
		else if (kind == DW_SECT_STR_OFFSETS)
			parts->str_offsets = offset;
		else if (kind == DW_SECT_RNGLISTS && index.version == 5)
			parts->rnglists = offset;
	}
	return row;
}

/* A split unit has no bases of its own: they are its skeleton's, or just past a table's header. */
static void set_bases(struct dw_unit *unit, const struct parts *parts,
		      const struct dw_unit *skeleton, const struct dw_die *skeleton_root)
{
	size_t length_size = unit->format.offset_size == 8 ? 12 : 4;
	bool is_v5 = unit->format.version == 5;

	unit->linked = skeleton->object;
	unit->addr_base = skeleton->addr_base;
	unit->base_address = skeleton->base_address;
	unit->abbrev_offset += parts->abbrev;
	unit->str_offsets_base = parts->str_offsets + (is_v5 ? length_size + 4 : 0);
	unit->rnglists_base = parts->rnglists + length_size + 8;
	unit->ranges_base =
		is_v5 ? parts->rnglists : skeleton_root->at[DW_SLOT_GNU_RANGES_BASE].number;
}

static const struct dw_unit *load_unit(struct dw_object *object, const struct parts *parts,
				       const struct dw_unit *skeleton,
				       const struct dw_die *skeleton_root)
{
	struct dw_unit unit;
	struct dw_die root;

	object->listed_end = UINT64_MAX; /* only a skeleton can give a unit its bases */
	for (uint64_t at = parts->info; dw_unit_read_header(&unit, object, at); at = unit.end) {
		set_bases(&unit, parts, skeleton, skeleton_root);
		if (!dw_unit_read_root(&unit, &root) || unit.dwo_id != skeleton->dwo_id)
			continue;
		vec_push(&object->units, mem_copy(&unit, sizeof(unit)));
		return object->units.at[object->units.count - 1];
	}
	return NULL;
}

static const struct dw_unit *find_in_package(struct dw_split *split, const struct dw_unit *skeleton,
					     const struct dw_die *root,
					     const struct debugfile_origin *binary)
{
	struct parts parts = { 0 };

	if (!split->package_sought) {
		AUTO_FREE char *name = mem_printf("%s.dwp", basename(binary->path));

		split->package = dw_object_open(debugfile_open(name, binary));
		split->package_sought = true;
	}
	if (!split->package || !find_parts(split->package, skeleton->dwo_id, &parts))
		return NULL;
	return load_unit(split->package, &parts, skeleton, root);
}

static const struct dw_unit *find_in_file(struct dw_split *split, int fd,
					  const struct dw_unit *skeleton, const struct dw_die *root)
{
	struct dw_object *file = dw_object_open(fd);
	const struct dw_unit *unit =
		file ? load_unit(file, &(struct parts){ 0 }, skeleton, root) : NULL;

	if (!unit) {
		dw_object_destroy(file);
		return NULL;
	}
	dw_object_detach(file);
	vec_push(&split->files, file);
	return unit;
}

const struct dw_unit *dw_split_find(struct dw_split *split, const struct dw_unit *skeleton,
				    const struct dw_die *root,
				    const struct debugfile_origin *binary)
{
	const char *name = dw_unit_string(skeleton, root->at[DW_SLOT_DWO_NAME]) ?: "";
	const char *folder = dw_unit_string(skeleton, root->at[DW_SLOT_COMP_DIR]) ?: ".";
	AUTO_FREE char *built = *name == '/' ? mem_strdup(name) : mem_printf("%s/%s", folder, name);
	/* Where it was built, or where it was moved to together with the binary. */
	const char *places[] = { built, name, basename(name) };
	const struct dw_unit *unit = find_in_package(split, skeleton, root, binary);

	for (size_t i = 0; !unit && i < ARRAY_SIZE(places); i++)
		unit = find_in_file(split, debugfile_open(places[i], binary), skeleton, root);
	if (!unit && !split->missing)
		split->missing = mem_strdup(built);
	return unit;
}

void dw_split_deinit(struct dw_split *split)
{
	vec_for_each(file, &split->files)
		dw_object_destroy(*file);
	vec_free(&split->files);
	dw_object_destroy(split->package);
	free(split->missing);
}

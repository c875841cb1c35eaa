// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/die.h"

#include <dwarf.h>

struct spec {
	uint16_t form;
	uint8_t slot;
	int8_t size;	   /* as dw_form_size() gives it */
	uint32_t constant; /* of DW_FORM_implicit_const */
};

struct dw_abbrev {
	uint64_t code;
	uint32_t first_spec, spec_count;
	int32_t size; /* of all its values, or -1 where that varies */
	uint16_t tag;
	bool has_children;
};

/* The abbreviations, by code, and then their specs. */
struct dw_abbrev_table {
	size_t count;
	const struct spec *specs;
	struct dw_abbrev abbrevs[];
};

struct abbrev_builder {
	VEC(struct dw_abbrev) abbrevs;
	VEC(struct spec) specs;
};

enum {
	SPECS_MAX = 256, /* in one abbreviation, which bounds the work for one byte of a unit */
	TABLE_BYTES_MAX = 4 * MIB,
	DIE_BYTES_USUAL = 512
};

static enum dw_slot slot_of(uint64_t attribute)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = DW_SLOT_SIBLING,
		[DW_AT_name] = DW_SLOT_NAME,
		[DW_AT_linkage_name] = DW_SLOT_LINKAGE_NAME,
		[DW_AT_abstract_origin] = DW_SLOT_ORIGIN,
		[DW_AT_specification] = DW_SLOT_ORIGIN,
		[DW_AT_low_pc] = DW_SLOT_LOW_PC,
		[DW_AT_high_pc] = DW_SLOT_HIGH_PC,
		[DW_AT_ranges] = DW_SLOT_RANGES,
		[DW_AT_call_file] = DW_SLOT_CALL_FILE,
		[DW_AT_call_line] = DW_SLOT_CALL_LINE,
		[DW_AT_decl_file] = DW_SLOT_DECL_FILE,
		[DW_AT_decl_line] = DW_SLOT_DECL_LINE,
		[DW_AT_decl_column] = DW_SLOT_DECL_COLUMN,
		[DW_AT_external] = DW_SLOT_EXTERNAL,
		[DW_AT_language] = DW_SLOT_LANGUAGE,
		[DW_AT_comp_dir] = DW_SLOT_COMP_DIR,
		[DW_AT_stmt_list] = DW_SLOT_STMT_LIST,
		[DW_AT_dwo_name] = DW_SLOT_DWO_NAME,
		[DW_AT_addr_base] = DW_SLOT_ADDR_BASE,
		[DW_AT_str_offsets_base] = DW_SLOT_STR_OFFSETS_BASE,
		[DW_AT_rnglists_base] = DW_SLOT_RNGLISTS_BASE,
	};

	switch (attribute) {
	case DW_AT_MIPS_linkage_name:
		return DW_SLOT_LINKAGE_NAME;
	case DW_AT_GNU_dwo_name:
		return DW_SLOT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return DW_SLOT_DWO_ID;
	case DW_AT_GNU_addr_base:
		return DW_SLOT_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return DW_SLOT_GNU_RANGES_BASE;
	default:
		return attribute < ARRAY_SIZE(standard) ? standard[attribute] : DW_SLOT_IGNORED;
	}
}

static void parse_specs(struct abbrev_builder *open, struct dw_abbrev *abbrev,
			const struct dw_format *format, struct cursor *bytes)
{
	for (;;) {
		uint64_t attribute = cursor_varint(bytes);
		struct spec spec = { .form = cursor_varint(bytes), .slot = slot_of(attribute) };

		if (!attribute && !spec.form)
			return;
		if (spec.form == DW_FORM_implicit_const)
			spec.constant = dw_signed(bytes);
		spec.size = dw_form_size(spec.form, format);
		abbrev->size = abbrev->size < 0 || spec.size < 0 ? -1 : abbrev->size + spec.size;
		vec_push(&open->specs, spec);
		if (++abbrev->spec_count > SPECS_MAX)
			cursor_take(bytes, UINT64_MAX);
	}
}

/* False if the bytes end before the table does. */
static bool parse_table(struct abbrev_builder *open, const struct dw_format *format,
			struct cursor *bytes)
{
	open->abbrevs.count = open->specs.count = 0;
	for (uint64_t code; (code = cursor_varint(bytes));) {
		struct dw_abbrev abbrev = { .code = code, .first_spec = open->specs.count };

		abbrev.tag = cursor_varint(bytes);
		abbrev.has_children = cursor_u8(bytes);
		parse_specs(open, &abbrev, format, bytes);
		if (!bytes->failed && abbrev.tag)
			vec_push(&open->abbrevs, abbrev);
	}
	return !bytes->failed;
}

static int compare_codes(const void *a, const void *b)
{
	return COMPARE(((const struct dw_abbrev *)a)->code, ((const struct dw_abbrev *)b)->code);
}

static struct dw_abbrev_table *read_table(const struct dw_unit *unit)
{
	struct dw_section *section = &unit->object->sections[DW_ABBREV];
	struct abbrev_builder open = { 0 };

	vec_reserve(&open.abbrevs, 128);
	vec_reserve(&open.specs, 512);
	/* Nothing says how long a table is. */
	for (size_t size = 4 * KIB; size <= TABLE_BYTES_MAX && !unit->linked->overspent;
	     size *= 4) {
		struct cursor bytes = dw_section_read(section, unit->abbrev_offset, size);
		size_t got = bytes.left;
		bool whole = parse_table(&open, &unit->format, &bytes);

		dw_object_spend(unit->linked, got - bytes.left);
		if (whole || got < size)
			break;
	}
	if (open.abbrevs.count &&
	    open.abbrevs.at[open.abbrevs.count - 1].code != open.abbrevs.count)
		vec_sort(&open.abbrevs, compare_codes);

	size_t abbrevs_size = open.abbrevs.count * sizeof(struct dw_abbrev);
	size_t specs_size = open.specs.count * sizeof(struct spec);
	struct dw_abbrev_table *table = mem_alloc(1, sizeof(*table) + abbrevs_size + specs_size);

	table->count = open.abbrevs.count;
	memcpy(table->abbrevs, open.abbrevs.at, abbrevs_size);
	table->specs = memcpy(table->abbrevs + table->count, open.specs.at, specs_size);
	vec_free(&open.abbrevs);
	vec_free(&open.specs);
	return table;
}

static const struct dw_abbrev_table *table_of(const struct dw_unit *unit)
{
	const struct dw_format *format = &unit->format;
	struct map *tables = &unit->object->abbrev_tables;
	uint64_t key = unit->abbrev_offset << 16 | format->version << 8 | format->offset_size << 4 |
		       format->address_size;
	struct dw_abbrev_table *table = map_get_pointer(tables, key);

	if (!table) {
		table = read_table(unit);
		map_put_pointer(tables, key, table);
	}
	return table;
}

static const struct dw_abbrev *find_abbrev(const struct dw_abbrev_table *table, uint64_t code)
{
	if (code <= table->count && table->abbrevs[code - 1].code == code)
		return &table->abbrevs[code - 1];
	return bsearch(&(struct dw_abbrev){ .code = code }, table->abbrevs, table->count,
		       sizeof(struct dw_abbrev), compare_codes);
}

static struct dw_walk start_walk(const struct dw_unit *unit, uint64_t offset, uint64_t most)
{
	return (struct dw_walk){
		.unit = unit,
		.table = table_of(unit),
		.bytes = dw_section_read(&unit->object->sections[DW_INFO], offset,
					 MIN(most, sub_or_zero(unit->end, offset))),
	};
}

struct dw_walk dw_die_walk(const struct dw_unit *unit, uint64_t offset)
{
	return start_walk(unit, offset, UINT64_MAX);
}

static uint64_t position(const struct dw_walk *walk)
{
	return walk->bytes.at - walk->unit->object->sections[DW_INFO].bytes;
}

bool dw_die_next(struct dw_walk *walk)
{
	static const struct dw_abbrev end_of_children;

	if (!walk->bytes.left)
		return false;
	walk->offset = position(walk);

	uint64_t code = cursor_varint(&walk->bytes);

	walk->abbrev = code ? find_abbrev(walk->table, code) : &end_of_children;
	if (!walk->abbrev)
		return false;
	walk->tag = walk->abbrev->tag;
	walk->has_children = walk->abbrev->has_children;
	return true;
}

void dw_die_read(struct dw_walk *walk, struct dw_die *die)
{
	const struct spec *spec = walk->table->specs + walk->abbrev->first_spec;

	memset(die, 0, sizeof(*die));
	for (size_t left = walk->abbrev->spec_count; left; left--, spec++) {
		if (spec->slot == DW_SLOT_IGNORED && spec->size >= 0)
			cursor_take(&walk->bytes, spec->size);
		else if (spec->form == DW_FORM_implicit_const)
			die->at[spec->slot] =
				(struct dw_value){ .form = spec->form, .number = spec->constant };
		else
			die->at[spec->slot] =
				dw_form_read(spec->form, &walk->unit->format, &walk->bytes);
	}
}

void dw_die_skip(struct dw_walk *walk)
{
	const struct spec *spec = walk->table->specs + walk->abbrev->first_spec;

	if (walk->abbrev->size >= 0) {
		cursor_take(&walk->bytes, walk->abbrev->size);
		return;
	}
	for (size_t left = walk->abbrev->spec_count; left; left--, spec++) {
		if (spec->size >= 0)
			cursor_take(&walk->bytes, spec->size);
		else
			dw_form_read(spec->form, &walk->unit->format, &walk->bytes);
	}
}

void dw_die_jump(struct dw_walk *walk, uint64_t offset)
{
	cursor_take(&walk->bytes, sub_or_zero(offset, position(walk)));
}

uint32_t dw_die_at(struct dw_place place, struct dw_die *die)
{
	const uint64_t sizes[] = { DIE_BYTES_USUAL, UINT64_MAX };

	for (size_t i = 0; place.unit && i < ARRAY_SIZE(sizes); i++) {
		struct dw_walk walk = start_walk(place.unit, place.offset, sizes[i]);

		if (!dw_die_next(&walk))
			break;
		dw_die_read(&walk, die);
		if (!walk.bytes.failed)
			return walk.tag;
	}
	return 0;
}

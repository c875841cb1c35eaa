// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/ranges.h"

#include <dwarf.h>

enum {
	ENTRY_MAX = 1 + 2 * 10, /* the bytes of one entry of a range list */
	RANGES_MAX = 1 << 24
};

/* A range list being read. */
struct list {
	struct dw_ranges *into;
	const struct dw_unit *unit;
	uint32_t owner;
	uint64_t base;
	bool dropped; /* the base is that of dropped code */
};

void dw_ranges_add(struct dw_ranges *ranges, const struct dw_unit *unit, uint64_t low,
		   uint64_t high, uint32_t owner)
{
	if (low >= unit->linked->code_start && low < high && ranges->count < RANGES_MAX)
		vec_push(ranges, (struct dw_range){ .low = low, .high = high, .owner = owner });
}

/* Linkers give dropped code the address 0, 1, -1 or -2. */
static void set_base(struct list *list, uint64_t base)
{
	list->base = base;
	list->dropped = base < list->unit->linked->code_start || base >= UINT64_MAX - 1;
}

static void add(struct list *list, uint64_t low, uint64_t high)
{
	dw_ranges_add(list->into, list->unit, low, high, list->owner);
}

static void add_offsets(struct list *list, uint64_t low, uint64_t high)
{
	if (!list->dropped)
		add(list, list->base + low, list->base + high);
}

/* These read one entry, and return false at the end of the list. */

static bool read_entry_v4(struct list *list, struct cursor *bytes)
{
	size_t size = list->unit->format.address_size;
	uint64_t low = cursor_uint(bytes, size);
	uint64_t high = cursor_uint(bytes, size);

	if (bytes->failed || (!low && !high))
		return false;
	if (low != UINT64_MAX >> (64 - 8 * size))
		add_offsets(list, low, high);
	else if (high)
		set_base(list, high);
	else /* clang says "absolute from here on" in this way */
		*list = (struct list){ list->into, list->unit, list->owner, 0, false };
	return true;
}

static uint64_t read_address(const struct list *list, bool indexed, struct cursor *bytes)
{
	const struct dw_unit *unit = list->unit;
	uint64_t address = 0;

	dw_unit_address(unit,
			dw_form_read(indexed ? DW_FORM_addrx : DW_FORM_addr, &unit->format, bytes),
			&address);
	return address;
}

static bool read_entry_v5(struct list *list, struct cursor *bytes)
{
	uint8_t kind = cursor_u8(bytes);
	bool indexed = kind < DW_RLE_offset_pair;
	uint64_t low;

	switch (kind) {
	case DW_RLE_base_addressx:
	case DW_RLE_base_address:
		set_base(list, read_address(list, indexed, bytes));
		return true;
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		low = read_address(list, indexed, bytes);
		add(list, low, read_address(list, indexed, bytes));
		return true;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		low = read_address(list, indexed, bytes);
		add(list, low, low + cursor_varint(bytes));
		return true;
	case DW_RLE_offset_pair:
		low = cursor_varint(bytes);
		add_offsets(list, low, cursor_varint(bytes));
		return true;
	default:
		return false;
	}
}

static void read_list(struct list *list, struct dw_value value)
{
	const struct dw_unit *unit = list->unit;
	bool is_v5 = unit->format.version == 5;
	struct dw_section *section =
		is_v5 ? &unit->object->sections[DW_RNGLISTS] : &unit->linked->sections[DW_RANGES];
	uint64_t offset = unit->ranges_base + value.number;

	if (value.form == DW_FORM_rnglistx) {
		if (!dw_section_entry(section, unit->rnglists_base, value.number,
				      unit->format.offset_size, &offset))
			return;
		offset += unit->rnglists_base;
	}
	while (dw_object_spend(unit->linked, sizeof(struct dw_range))) {
		struct cursor bytes = dw_section_read(section, offset, ENTRY_MAX);
		size_t before = bytes.left;

		if (!(is_v5 ? read_entry_v5 : read_entry_v4)(list, &bytes) || bytes.failed)
			return;
		offset += before - bytes.left;
	}
}

bool dw_ranges_add_die(struct dw_ranges *ranges, const struct dw_unit *unit,
		       const struct dw_die *die, uint32_t owner)
{
	struct list list = {
		.into = ranges, .unit = unit, .owner = owner, .base = unit->base_address
	};
	size_t before = ranges->count;
	uint64_t low, high;

	if (die->at[DW_SLOT_RANGES].form) {
		read_list(&list, die->at[DW_SLOT_RANGES]);
	} else if (dw_unit_address(unit, die->at[DW_SLOT_LOW_PC], &low)) {
		if (!dw_unit_address(unit, die->at[DW_SLOT_HIGH_PC], &high))
			high = low + die->at[DW_SLOT_HIGH_PC].number;
		add(&list, low, high);
	}
	return ranges->count > before;
}

static int compare_lows(const void *a, const void *b)
{
	return COMPARE(((const struct dw_range *)a)->low, ((const struct dw_range *)b)->low);
}

void dw_ranges_finish(struct dw_ranges *ranges)
{
	if (!ranges->count)
		return;
	vec_sort(ranges, compare_lows);
	for (size_t i = 0; i < ranges->count; i++) {
		uint32_t outer = i;

		while (outer && ranges->at[outer - 1].high <= ranges->at[i].low)
			outer = ranges->at[outer - 1].outer;
		ranges->at[i].outer = outer;
	}
	ranges->at = mem_resize(ranges->at, ranges->count, sizeof(*ranges->at));
	ranges->capacity = ranges->count;
}

uint32_t dw_ranges_find(const struct dw_ranges *ranges, uint64_t address, uint32_t below)
{
	size_t started = 0; /* how many ranges start at or before the address */
	uint32_t best = 0;

	for (size_t end = ranges->count; started < end;) {
		size_t middle = (started + end) / 2;

		if (ranges->at[middle].low <= address)
			started = middle + 1;
		else
			end = middle;
	}
	for (size_t link = started; link; link = ranges->at[link - 1].outer) {
		const struct dw_range *range = &ranges->at[link - 1];

		if (address < range->high && range->owner < below)
			best = MAX(best, range->owner);
	}
	return best;
}

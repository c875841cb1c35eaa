// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/cfi_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, const struct cfi_bytes *bytes)
{
	switch (encoding & 0xf) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, bytes->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_take(cursor, UINT64_MAX);
		return 0;
	}
}

/* How the entries of this CIE write their addresses. */
static uint8_t read_address_encoding(const Dwarf_CIE *cie, const struct cfi_bytes *bytes)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_take(&data, 1);
		if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data), bytes);
	}
	return DW_EH_PE_absptr;
}

static void add_range(struct cfi_ranges *ranges, const Dwarf_FDE *fde, uint8_t encoding,
		      const struct cfi_bytes *bytes)
{
	struct cursor cursor = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	uint64_t start = read_encoded(&cursor, encoding, bytes);
	uint64_t size = read_encoded(&cursor, encoding, bytes);

	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += bytes->address + (uint64_t)(fde->start - (uint8_t *)bytes->data->d_buf);
	/* The linker leaves the entries of discarded functions at address 0. */
	if (!cursor.failed && start && size)
		vec_push(ranges, (struct cfi_range){ start, size });
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_range *)a)->start, ((const struct cfi_range *)b)->start);
}

void cfi_ranges_read(struct cfi_ranges *ranges, const struct cfi_bytes *bytes)
{
	struct map encodings = { 0 }; /* a CIE's offset to its encoding, with bit 8 set */
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next = 0;
	     !dwarf_next_cfi(bytes->ident, bytes->data, bytes->is_eh_frame, at, &next, &entry) &&
	     next > at;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			map_put(&encodings, at, 0x100 | read_address_encoding(&entry.cie, bytes));
			continue;
		}

		uint64_t encoding = map_get(&encodings, entry.fde.CIE_pointer);

		if (encoding && entry.fde.start <= entry.fde.end)
			add_range(ranges, &entry.fde, (uint8_t)encoding, bytes);
	}
	map_deinit(&encodings);
	vec_sort(ranges, compare_ranges);
}

static int compare_address(const void *key, const void *item)
{
	const struct cfi_range *range = item;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address - range->start >= range->size;
}

bool cfi_ranges_find(const struct cfi_ranges *ranges, uint64_t address, uint64_t *start,
		     uint64_t *size)
{
	const struct cfi_range *range = ranges->count ? bsearch(&address, ranges->at, ranges->count,
								sizeof(*range), compare_address)
						      : NULL;

	if (!range)
		return false;
	*start = range->start;
	*size = range->size;
	return true;
}

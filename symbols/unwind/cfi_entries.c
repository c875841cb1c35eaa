// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"

enum {
	REGISTER_MAX = 255,
	REMEMBERED_MAX = 256,
};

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

/* What follows each instruction: a (r)egister, a (n)umber, a (b)lock, or so many bytes. */
static const char *const operands[0x40] = {
	[DW_CFA_advance_loc1] = "1",	 [DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",	 [DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r", [DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",	 [DW_CFA_register] = "rn",
	[DW_CFA_def_cfa] = "nn",	 [DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",	 [DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",	 [DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",	 [DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",	 [DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",	 [DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_args_size] = "n",	 [DW_CFA_GNU_negative_offset_extended] = "rn",
};

static bool instructions_are_sane(struct cursor code, uint8_t encoding,
				  const struct cfi_bytes *bytes)
{
	for (int remembered = 0; code.left;) {
		uint8_t opcode = cursor_u8(&code);
		const char *operand = opcode < 0x40			 ? operands[opcode]
				      : (opcode & 0xc0) == DW_CFA_offset ? "n"
									 : NULL;

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (remembered > REMEMBERED_MAX)
			return false;
		if (opcode == DW_CFA_set_loc)
			read_encoded(&code, encoding, bytes);
		for (; operand && *operand; operand++) {
			uint64_t value =
				*operand > '9' ? cursor_varint(&code) : *operand - 0ul - '0';

			if (*operand == 'r' && value > REGISTER_MAX)
				return false;
			if (*operand == 'b' || *operand <= '9')
				cursor_take(&code, value);
		}
	}
	return !code.failed;
}

/* What an FDE needs of its CIE: the encoding, with these. */
enum {
	CIE_EXISTS = 0x100,
	CIE_AUGMENTS = 0x200,
};

/* Adds its range, or without `ranges`, prepares it. */
static bool visit_function(const Dwarf_FDE *fde, uint64_t cie, const struct cfi_bytes *bytes,
			   struct cfi_ranges *ranges)
{
	struct cursor cursor = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	uint8_t encoding = (uint8_t)cie;
	uint64_t start = read_encoded(&cursor, encoding, bytes);
	const uint8_t *size_field = cursor.at;
	uint64_t size = read_encoded(&cursor, encoding, bytes);

	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		start += bytes->address + (uint64_t)(fde->start - (uint8_t *)bytes->data->d_buf);
	/* The linker leaves the entries of discarded functions at address 0. */
	if (!start && size) {
		memset((uint8_t *)size_field, 0, (size_t)(cursor.at - size_field));
		size = 0;
	}
	if (cie & CIE_AUGMENTS)
		cursor_take(&cursor, cursor_varint(&cursor));
	if (!ranges)
		return instructions_are_sane(cursor, encoding, bytes);
	if (size)
		vec_push(ranges, (struct cfi_range){ start, size });
	return true;
}

static bool visit_common(const Dwarf_CIE *cie, uint64_t offset, const struct cfi_bytes *bytes,
			 struct map *cies)
{
	uint8_t encoding = read_address_encoding(cie, bytes);

	map_put(cies, offset,
		encoding | CIE_EXISTS | (*cie->augmentation == 'z' ? CIE_AUGMENTS : 0));
	return cie->initial_instructions <= cie->initial_instructions_end &&
	       instructions_are_sane(cursor_over(cie->initial_instructions,
						 (size_t)(cie->initial_instructions_end -
							  cie->initial_instructions)),
				     encoding, bytes);
}

static bool visit_entries(const struct cfi_bytes *bytes, struct cfi_ranges *ranges)
{
	struct map cies = { 0 }; /* by offset */
	Dwarf_CFI_Entry entry;
	bool sane = true;

	for (Dwarf_Off at = 0, next = 0; sane; at = next) {
		int status = dwarf_next_cfi(bytes->ident, bytes->data, bytes->is_eh_frame, at,
					    &next, &entry);

		if (status > 0)
			break;
		if (status < 0 || next <= at)
			sane = false;
		else if (dwarf_cfi_cie_p(&entry))
			sane = visit_common(&entry.cie, at, bytes, &cies);
		else
			sane = map_get(&cies, entry.fde.CIE_pointer) &&
			       entry.fde.start <= entry.fde.end &&
			       visit_function(&entry.fde, map_get(&cies, entry.fde.CIE_pointer),
					      bytes, ranges);
	}
	map_deinit(&cies);
	return sane;
}

bool cfi_entries_prepare(const struct cfi_bytes *bytes)
{
	return visit_entries(bytes, NULL);
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_range *)a)->start, ((const struct cfi_range *)b)->start);
}

void cfi_ranges_read(struct cfi_ranges *ranges, const struct cfi_bytes *bytes)
{
	visit_entries(bytes, ranges);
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

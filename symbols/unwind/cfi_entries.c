// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"

enum {
	REGISTER_MAX = 255,
	REMEMBERED_MAX = 256,
	EXPRESSION_MAX = 1024,
	INSTRUCTIONS_MAX = 1 << 20, /* bytes for one function */
	ENTRIES_MAX = 1 << 22,
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, const struct cfi_bytes *bytes)
{
	switch (encoding & 0xf) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, bytes->is_32bit ? 4 : 8);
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

static uint64_t read_address(struct cursor *cursor, uint8_t encoding, const struct cfi_bytes *bytes)
{
	uint64_t here = bytes->address + (uint64_t)(cursor->at - bytes->at);

	return read_encoded(cursor, encoding, bytes) +
	       ((encoding & 0x70) == DW_EH_PE_pcrel ? here : 0);
}

uint64_t cfi_header_read(const struct cfi_bytes *header)
{
	struct cursor cursor = cursor_over(header->at, header->size);
	uint32_t fields = cursor_u32(&cursor); /* the version, then three encodings */
	uint64_t address = read_address(&cursor, (uint8_t)(fields >> 8), header);

	return (uint8_t)fields == 1 && !cursor.failed ? address : 0;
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

static bool instructions_are_sane(struct cursor code, uint8_t encoding)
{
	if (code.left > INSTRUCTIONS_MAX)
		return false;
	for (int remembered = 0; code.left;) {
		uint8_t opcode = cursor_u8(&code);
		const char *operand = opcode < 0x40			 ? operands[opcode]
				      : (opcode & 0xc0) == DW_CFA_offset ? "n"
									 : NULL;

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (remembered > REMEMBERED_MAX || remembered < 0)
			return false;
		/* The extracted entry has absolute addresses. */
		if (opcode == DW_CFA_set_loc &&
		    (encoding != DW_EH_PE_absptr || !cursor_take(&code, 8)))
			return false;
		for (; operand && *operand; operand++) {
			uint64_t value =
				*operand > '9' ? cursor_varint(&code) : *operand - 0ul - '0';

			if ((*operand == 'r' && value > REGISTER_MAX) ||
			    (*operand == 'b' && value > EXPRESSION_MAX))
				return false;
			if (*operand == 'b' || *operand <= '9')
				cursor_take(&code, value);
		}
	}
	return !code.failed;
}

/* As dwarf_next_cfi(): 0 for an entry, 1 at the end, -1 for damage. */
static int read_entry(const struct cfi_bytes *bytes, Dwarf_Off at, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	const uint8_t ident[EI_NIDENT] = {
		[EI_CLASS] = bytes->is_32bit ? ELFCLASS32 : ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = bytes->at, .d_size = bytes->size };
	int status = dwarf_next_cfi(ident, &data, bytes->is_eh_frame, at, next, entry);

	if (status)
		return status;
	if (dwarf_cfi_cie_p(entry))
		return entry->cie.initial_instructions <= entry->cie.initial_instructions_end ? 0
											      : -1;
	return entry->fde.start <= entry->fde.end ? 0 : -1;
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
	return cursor_over(start, (size_t)(end - start));
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct cfi_function *)a)->start,
		       ((const struct cfi_function *)b)->start);
}

void cfi_index_build(struct cfi_index *index, const struct cfi_bytes *bytes)
{
	struct map encodings = { 0 }; /* by a CIE's offset, plus 0x100 */
	Dwarf_CFI_Entry entry;
	size_t seen = 0;

	for (Dwarf_Off at = 0, next = 0; at < bytes->size && seen++ < ENTRIES_MAX; at = next) {
		int status = read_entry(bytes, at, &next, &entry);

		if (status > 0 || next <= at)
			break;
		if (status < 0)
			continue;
		if (dwarf_cfi_cie_p(&entry)) {
			map_put(&encodings, at, read_address_encoding(&entry.cie, bytes) + 0x100u);
			continue;
		}

		uint64_t encoding = map_get(&encodings, entry.fde.CIE_pointer);
		struct cursor cursor = cursor_between(entry.fde.start, entry.fde.end);
		uint64_t start = read_address(&cursor, (uint8_t)encoding, bytes);
		uint64_t size = read_encoded(&cursor, (uint8_t)encoding, bytes);

		/* The linker leaves the entries of discarded functions at address 0. */
		if (encoding && !cursor.failed && start && size && size <= UINT32_MAX)
			vec_push(index,
				 (struct cfi_function){ start, (uint32_t)size, (uint32_t)at });
	}
	map_deinit(&encodings);
	vec_sort(index, compare_functions);
}

static int compare_address(const void *key, const void *item)
{
	const struct cfi_function *function = item;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

const struct cfi_function *cfi_index_find(const struct cfi_index *index, uint64_t address)
{
	return index->count ? bsearch(&address, index->at, index->count, sizeof(*index->at),
				      compare_address)
			    : NULL;
}

/* An entry is its length, an id, fields, augmentation data (none here) and instructions. */
static void write_entry(struct buffer *out, uint32_t id, struct cursor fields, struct cursor code)
{
	uint32_t head[] = { (uint32_t)(4 + fields.left + 1 + code.left), id };

	buffer_add(out, head, sizeof(head));
	buffer_add(out, fields.at, fields.left);
	buffer_varint(out, 0);
	buffer_add(out, code.at, code.left);
}

static void write_cie(struct buffer *out, const Dwarf_CIE *cie, struct cursor code)
{
	const char *opening = strchr(cie->augmentation, 'S') ? "\1zS" : "\1z";
	struct buffer fields = { 0 };

	buffer_add(&fields, opening, strlen(opening) + 1);
	buffer_varint(&fields, cie->code_alignment_factor);
	vec_push(&fields, (uint8_t)(cie->data_alignment_factor & 0x7f));
	vec_push(&fields, (uint8_t)cie->return_address_register);
	write_entry(out, 0, cursor_over(fields.at, fields.count), code);
	vec_free(&fields);
}

bool cfi_entry_extract(const struct cfi_bytes *bytes, const struct cfi_function *function,
		       struct buffer *eh_frame)
{
	Dwarf_CFI_Entry own, common;
	const Dwarf_CIE *cie = &common.cie;
	Dwarf_Off next;

	if (read_entry(bytes, function->offset, &next, &own) ||
	    read_entry(bytes, own.fde.CIE_pointer, &next, &common))
		return false;

	uint8_t encoding = read_address_encoding(cie, bytes);
	struct cursor initial =
		cursor_between(cie->initial_instructions, cie->initial_instructions_end);
	struct cursor code = cursor_between(own.fde.start, own.fde.end);
	uint64_t range[] = { function->start, function->size };
	size_t begin = eh_frame->count;

	read_encoded(&code, encoding, bytes);
	read_encoded(&code, encoding, bytes);
	if (*cie->augmentation == 'z')
		cursor_take(&code, cursor_varint(&code));
	if (cie->return_address_register > REGISTER_MAX || cie->data_alignment_factor < -64 ||
	    cie->data_alignment_factor > 63 || !instructions_are_sane(initial, encoding) ||
	    !instructions_are_sane(code, encoding))
		return false;
	write_cie(eh_frame, cie, initial);
	write_entry(eh_frame, (uint32_t)(eh_frame->count - begin + 4),
		    cursor_over(range, sizeof(range)), code);
	return true;
}

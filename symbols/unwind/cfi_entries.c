// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_entries.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/sort.h"

enum {
	REGISTER_MAX = 255,
	REMEMBERED_MAX = 256,
	EXPRESSION_MAX = 1024,
	INSTRUCTIONS_MAX = 1 << 20, /* bytes for one function */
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

/* What follows the instructions that set rules: a (r)egister, a (n)umber or a (b)lock. */
static const char *const operands[0x40] = {
	[DW_CFA_offset_extended] = "rn",    [DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",	    [DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",	    [DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",    [DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",  [DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn", [DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",   [DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",	    [DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_args_size] = "n",	    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* Passes over an instruction's operands, and fails the cursor if one is unreasonable. */
static void skip_operands(struct cursor *code, uint8_t opcode)
{
	const char *operand = opcode < 0x40			 ? operands[opcode]
			      : (opcode & 0xc0) == DW_CFA_offset ? "n"
								 : NULL;

	for (; operand && *operand; operand++) {
		uint64_t value = cursor_varint(code);

		if ((*operand == 'r' && value > REGISTER_MAX) ||
		    (*operand == 'b' && value > EXPRESSION_MAX))
			cursor_take(code, UINT64_MAX);
		if (*operand == 'b')
			cursor_take(code, value);
	}
}

/* Where instructions apply, and up to where they are wanted. */
struct position {
	uint64_t at, wanted;
	uint64_t factor;
	uint8_t encoding;
};

/* False if the instruction is of another kind. */
static bool position_advance(struct position *position, struct cursor *code, uint8_t opcode)
{
	if ((opcode & 0xc0) == DW_CFA_advance_loc)
		position->at += position->factor * (opcode & 0x3f);
	else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
		position->at +=
			position->factor * cursor_uint(code, 1u << (opcode - DW_CFA_advance_loc1));
	else if (opcode == DW_CFA_MIPS_advance_loc8)
		position->at += position->factor * cursor_u64(code);
	else if (opcode == DW_CFA_set_loc && position->encoding == DW_EH_PE_absptr)
		position->at = cursor_u64(code);
	else if (opcode == DW_CFA_set_loc)
		cursor_take(code, UINT64_MAX);
	else
		return false;
	return true;
}

/*
 * Appends the instructions that count at the wanted address: none that only advance, and none that
 * a later restore_state takes back. False if any of them is unreasonable.
 */
static bool copy_instructions(struct buffer *out, struct cursor code, struct position position)
{
	size_t remembered[REMEMBERED_MAX], depth = 0;

	if (code.left > INSTRUCTIONS_MAX)
		return false;
	while (code.left && position.at <= position.wanted) {
		const uint8_t *start = code.at;
		uint8_t opcode = cursor_u8(&code);

		if (opcode == DW_CFA_nop || position_advance(&position, &code, opcode))
			continue;
		if (opcode == DW_CFA_remember_state) {
			if (depth == REMEMBERED_MAX)
				return false;
			remembered[depth++] = out->count;
		} else if (opcode == DW_CFA_restore_state) {
			if (!depth)
				return false;
			out->count = remembered[--depth];
		} else {
			skip_operands(&code, opcode);
			if (!code.failed)
				buffer_add(out, start, (size_t)(code.at - start));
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

void cfi_index_build(struct cfi_index *index, const struct cfi_bytes *bytes)
{
	struct map encodings = { 0 }; /* by a CIE's offset, plus 0x100 */
	Dwarf_CFI_Entry entry;
	size_t seen = 0;

	for (Dwarf_Off at = 0, next = 0; at < bytes->size && seen++ < CFI_ENTRIES_MAX; at = next) {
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
	vec_sort_by_key(index);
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
static size_t entry_begin(struct buffer *out, uint32_t id)
{
	uint32_t head[] = { 0, id };

	buffer_add(out, head, sizeof(head));
	return out->count - sizeof(head);
}

static bool entry_finish(struct buffer *out, size_t begin, struct cursor code,
			 struct position position)
{
	buffer_varint(out, 0);

	bool ok = copy_instructions(out, code, position);
	uint32_t length = (uint32_t)(out->count - begin - sizeof(length));

	memcpy(out->at + begin, &length, sizeof(length));
	return ok;
}

static bool write_cie(struct buffer *out, const Dwarf_CIE *cie, uint8_t encoding)
{
	const char *opening = strchr(cie->augmentation, 'S') ? "\1zS" : "\1z";
	size_t begin = entry_begin(out, 0);

	buffer_add(out, opening, strlen(opening) + 1);
	buffer_varint(out, 1);
	vec_push(out, (uint8_t)(cie->data_alignment_factor & 0x7f));
	vec_push(out, (uint8_t)cie->return_address_register);
	return entry_finish(
		out, begin,
		cursor_between(cie->initial_instructions, cie->initial_instructions_end),
		(struct position){ .wanted = UINT64_MAX, .encoding = encoding });
}

bool cfi_entry_extract(const struct cfi_bytes *bytes, const struct cfi_function *function,
		       uint64_t address, struct buffer *eh_frame)
{
	Dwarf_CFI_Entry own, common;
	const Dwarf_CIE *cie = &common.cie;
	Dwarf_Off next;

	if (read_entry(bytes, function->offset, &next, &own) ||
	    read_entry(bytes, own.fde.CIE_pointer, &next, &common))
		return false;

	uint8_t encoding = read_address_encoding(cie, bytes);
	struct cursor code = cursor_between(own.fde.start, own.fde.end);
	uint64_t range[] = { CFI_EXTRACT_ADDRESS, 1 };
	size_t begin = eh_frame->count;

	read_encoded(&code, encoding, bytes);
	read_encoded(&code, encoding, bytes);
	if (*cie->augmentation == 'z')
		cursor_take(&code, cursor_varint(&code));
	if (cie->return_address_register > REGISTER_MAX || cie->data_alignment_factor < -64 ||
	    cie->data_alignment_factor > 63 || !write_cie(eh_frame, cie, encoding))
		return false;
	begin = entry_begin(eh_frame, (uint32_t)(eh_frame->count - begin + 4));
	buffer_add(eh_frame, range, sizeof(range));
	return entry_finish(eh_frame, begin, code,
			    (struct position){ function->start, address, cie->code_alignment_factor,
					       encoding });
}

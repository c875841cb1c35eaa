// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_table.h"

#include <dwarf.h>

/* Nearly every entry is shorter, and then takes one read. */
#define USUAL_ENTRY_SIZE 256
#define ENTRY_SIZE_MAX (2 * MIB)
#define KEPT_MAX (4 * MIB)

struct header {
	uint8_t version, pointer_encoding, count_encoding, row_encoding;
	uint32_t eh_frame, count;
};

/* What every entry starts with. */
struct entry_head {
	uint32_t length; /* of what follows this field */
	uint32_t to_cie; /* back from this field; 0 in a CIE */
};

static bool table_read(const struct cfi_table *table, uint64_t address, void *bytes, size_t size)
{
	return table->reader.read(table->reader.context, address, bytes, size) == size;
}

static bool header_is_usual(const struct header *header, uint64_t size)
{
	return header->version == 1 && (header->pointer_encoding & 7) == DW_EH_PE_udata4 &&
	       header->count_encoding == DW_EH_PE_udata4 &&
	       header->row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && header->count &&
	       header->count <= CFI_ENTRIES_MAX &&
	       sizeof(*header) + header->count * sizeof(struct cfi_table_row) <= size;
}

bool cfi_table_init(struct cfi_table *table, struct cfi_reader reader, uint64_t address,
		    uint64_t size)
{
	struct header header;

	*table = (struct cfi_table){ .reader = reader, .address = address };
	if (!table_read(table, address, &header, sizeof(header)) || !header_is_usual(&header, size))
		return false;
	vec_reserve(&table->rows, header.count);

	struct cfi_table_row *rows = table->rows.at;
	bool ok = table_read(table, address + sizeof(header), rows, header.count * sizeof(*rows));

	for (size_t i = 1; ok && i < header.count; i++)
		ok = rows[i - 1].start <= rows[i].start;
	table->rows.count = header.count;
	if (!ok)
		vec_free(&table->rows);
	return ok;
}

void cfi_table_deinit(struct cfi_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->entries);
	map_deinit(&table->places);
	vec_free(&table->section);
}

/* Adds the entry to those that are kept, and returns its size; or 0 if no whole one is there. */
static size_t table_read_entry(struct cfi_table *table, uint64_t address)
{
	struct buffer *kept = &table->entries;
	struct entry_head head;

	vec_reserve(kept, kept->count + USUAL_ENTRY_SIZE);

	size_t got = table->reader.read(table->reader.context, address, kept->at + kept->count,
					USUAL_ENTRY_SIZE);

	if (got < sizeof(head))
		return 0;
	memcpy(&head, kept->at + kept->count, sizeof(head));

	size_t size = sizeof(head.length) + (size_t)head.length;

	if (size < sizeof(head) || size > ENTRY_SIZE_MAX)
		return 0;
	vec_reserve(kept, kept->count + size);
	if (size > got &&
	    !table_read(table, address + got, kept->at + kept->count + got, size - got))
		return 0;
	kept->count += size;
	return size;
}

/* Where an entry is among those that are kept. Its size is 0 if it cannot be read. */
struct place {
	uint32_t at, size;
};

static struct place table_entry(struct cfi_table *table, uint64_t address)
{
	uint64_t place = map_get(&table->places, address), at = table->entries.count;

	if (!place) {
		size_t size = table_read_entry(table, address);

		place = size ? at << 32 | size : 0;
		map_put(&table->places, address, place);
	}
	return (struct place){ (uint32_t)(place >> 32), (uint32_t)place };
}

/* The address of the FDE, or 0. */
static uint64_t table_search(const struct cfi_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)(address - table->address);
	const struct cfi_table_row *row = table->rows.at;

	for (size_t left = table->rows.count; left > 1; left -= left / 2) {
		__builtin_prefetch(row + left / 4);
		__builtin_prefetch(row + left / 2 + left / 4);
		row += row[left / 2].start <= wanted ? left / 2 : 0;
	}
	return row->start <= wanted ? table->address + (uint64_t)row->entry : 0;
}

struct cfi_bytes cfi_table_fetch(struct cfi_table *table, uint64_t address)
{
	uint64_t fde_address = table_search(table, address);
	struct buffer *section = &table->section;
	struct entry_head head;

	if (table->entries.count > KEPT_MAX) {
		table->entries.count = 0;
		map_deinit(&table->places);
	}

	struct place fde = fde_address ? table_entry(table, fde_address) : (struct place){ 0 };

	if (!fde.size)
		return (struct cfi_bytes){ 0 };
	memcpy(&head, table->entries.at + fde.at, sizeof(head));

	struct place cie = table_entry(table, fde_address + sizeof(head.length) - head.to_cie);

	/* The CIE moves up to the FDE, whose addresses are relative to its own place. */
	head.to_cie = cie.size + (uint32_t)sizeof(head.length);
	section->count = 0;
	buffer_add(section, table->entries.at + cie.at, cie.size);
	buffer_add(section, table->entries.at + fde.at, fde.size);
	memcpy(section->at + cie.size, &head, sizeof(head));
	return (struct cfi_bytes){ (uint8_t *)section->at, section->count, fde_address - cie.size,
				   .is_eh_frame = true };
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi_table.h"

#include <dwarf.h>

#include "base/map.h"

/* Nearly every entry is shorter, and then takes one read. */
#define USUAL_ENTRY_SIZE 256
#define ENTRY_SIZE_MAX (2 * MIB)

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
	for (size_t i = 0; i < ARRAY_SIZE(table->cies); i++)
		vec_free(&table->cies[i].bytes);
	vec_free(&table->rows);
	vec_free(&table->fde);
	vec_free(&table->section);
}

/* Leaves `into` empty if no whole entry is there. */
static void table_read_entry(const struct cfi_table *table, uint64_t address, struct buffer *into)
{
	struct entry_head head;

	into->count = 0;
	vec_reserve(into, USUAL_ENTRY_SIZE);

	size_t got = table->reader.read(table->reader.context, address, into->at, USUAL_ENTRY_SIZE);

	if (got < sizeof(head))
		return;
	memcpy(&head, into->at, sizeof(head));

	size_t size = sizeof(head.length) + (size_t)head.length;

	if (size < sizeof(head) || size > ENTRY_SIZE_MAX)
		return;
	vec_reserve(into, size);
	if (size <= got || table_read(table, address + got, into->at + got, size - got))
		into->count = size;
}

static const struct buffer *table_cie(struct cfi_table *table, uint64_t address)
{
	size_t slot = map_mix(address, 0) % ARRAY_SIZE(table->cies);

	if (table->cies[slot].address != address) {
		table->cies[slot].address = address;
		table_read_entry(table, address, &table->cies[slot].bytes);
	}
	return &table->cies[slot].bytes;
}

/* The address of the FDE, or 0. */
static uint64_t table_search(const struct cfi_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)(address - table->address);
	const struct cfi_table_row *row = table->rows.at;

	for (size_t left = table->rows.count; left > 1; left -= left / 2)
		row += row[left / 2].start <= wanted ? left / 2 : 0;
	return row->start <= wanted ? table->address + (uint64_t)row->entry : 0;
}

struct cfi_bytes cfi_table_fetch(struct cfi_table *table, uint64_t address)
{
	uint64_t fde = table_search(table, address);
	struct entry_head head;

	if (fde)
		table_read_entry(table, fde, &table->fde);
	if (!fde || !table->fde.count)
		return (struct cfi_bytes){ 0 };
	memcpy(&head, table->fde.at, sizeof(head));

	const struct buffer *cie = table_cie(table, fde + sizeof(head.length) - head.to_cie);

	if (!cie->count)
		return (struct cfi_bytes){ 0 };
	/* The CIE moves up to the FDE, whose addresses are relative to its own place. */
	head.to_cie = (uint32_t)(cie->count + sizeof(head.length));
	memcpy(table->fde.at, &head, sizeof(head));
	table->section.count = 0;
	buffer_add(&table->section, cie->at, cie->count);
	buffer_add(&table->section, table->fde.at, table->fde.count);
	return (struct cfi_bytes){ (uint8_t *)table->section.at, table->section.count,
				   fde - cie->count, .is_eh_frame = true };
}

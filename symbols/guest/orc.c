// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads ORC tables, and decodes their entries. */
#include "symbols/guest/orc.h"

#include "base/mem.h"

struct orc_entry {
	int16_t sp_offset, bp_offset;
	uint8_t registers; /* the base of the frame, and above it that of BP */
	uint8_t flags;	   /* the type, and above it "end" or "signal" */
};

static const uint8_t bases[2][11] = {
	{ ORC_BASE_NONE, ORC_BASE_FRAME, GUEST_DX, GUEST_DI, GUEST_BP, GUEST_SP, GUEST_R10,
	  GUEST_R13, ORC_BASE_BP_INDIRECT, ORC_BASE_SP_INDIRECT, ORC_BASE_BAD },
	{ ORC_BASE_NONE, GUEST_AX, GUEST_DX, GUEST_SP, GUEST_BP, GUEST_DI, GUEST_R10, GUEST_R13,
	  ORC_BASE_FRAME, ORC_BASE_SP_INDIRECT, ORC_BASE_BP_INDIRECT },
};

void orc_table_read(struct orc_table *table, struct memory *memory, uint64_t ips, uint64_t entries,
		    uint64_t count)
{
	*table = (struct orc_table){ .address = ips };
	if (!count || count > MEMORY_READ_MAX / sizeof(struct orc_entry))
		return;
	table->count = count;
	table->ips = mem_alloc(count, sizeof(*table->ips));
	table->entries = mem_alloc(count, sizeof(*table->entries));
	if (!memory_read(memory, ips, table->ips, count * sizeof(*table->ips)) ||
	    !memory_read(memory, entries, table->entries, count * sizeof(*table->entries)))
		orc_table_deinit(table);
}

void orc_table_deinit(struct orc_table *table)
{
	free(table->ips);
	free(table->entries);
	*table = (struct orc_table){ 0 };
}

struct orc_format orc_table_format(const struct orc_table *table)
{
	size_t by_base[16] = { 0 }, by_type[4] = { 0 };

	for (size_t i = 0; i < table->count; i++) {
		by_base[table->entries[i].registers & 15]++;
		if (table->entries[i].registers & 15)
			by_type[table->entries[i].flags & 3]++;
	}
	return (struct orc_format){ .has_end_type = by_type[2] > by_type[0],
				    .is_renumbered = by_base[3] > by_base[5] };
}

static unsigned orc_base(struct orc_format format, unsigned number)
{
	return number < ARRAY_SIZE(bases[0]) ? bases[format.is_renumbered][number] : ORC_BASE_BAD;
}

static struct orc_rule orc_decode(const struct orc_entry *entry, struct orc_format format)
{
	struct orc_rule rule = { .base = orc_base(format, entry->registers & 15),
				 .bp_base = orc_base(format, entry->registers >> 4),
				 .offset = entry->sp_offset,
				 .bp_offset = entry->bp_offset };
	unsigned type;

	if (format.has_end_type) {
		type = entry->flags & 7;
		rule.is_interrupt = entry->flags & 8;
	} else if (rule.base == ORC_BASE_NONE) {
		/* "end" is bit 2, or in 6.3 bit 3. */
		type = entry->flags & 12 ? ORC_END_OF_STACK : ORC_UNDEFINED;
	} else {
		type = ORC_CALL + (entry->flags & 3);
		rule.is_interrupt = type != ORC_CALL;
	}
	rule.frame = type <= ORC_REGS_PARTIAL ? type : ORC_UNDEFINED;
	return rule;
}

struct orc_rule orc_table_find(const struct orc_table *table, struct orc_format format,
			       uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->address + 4 * middle + (uint64_t)table->ips[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? orc_decode(&table->entries[low - 1], format) : (struct orc_rule){ 0 };
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/symtab.h"

#include "base/sort.h"
#include "symbols/types.h"

#define SYMBOL_SIZE_MAX (((uint64_t)1 << 28) - 1)
#define NAMES_MAX (256 * MIB)

enum {
	/* How many other entry points an assembly function may have inside it. */
	NESTING_MAX = 16
};

void symtab_deinit(struct symtab *table)
{
	vec_free(&table->entries);
	vec_free(&table->names);
	vec_free(&table->files);
	map_deinit(&table->shared_names);
	map_deinit(&table->parts);
	table->was_sorted = false;
}

static uint32_t symtab_add_text(struct symtab *table, const char *text)
{
	uint32_t offset = (uint32_t)table->names.count;

	buffer_add(&table->names, text, strnlen(text, NAME_MAX_BYTES) + 1);
	table->names.at[table->names.count - 1] = '\0';
	return offset;
}

void symtab_expect(struct symtab *table, size_t count, size_t name_bytes)
{
	vec_reserve(&table->entries, table->entries.count + count);
	vec_reserve(&table->names, MIN(table->names.count + name_bytes, NAMES_MAX));
}

void symtab_start_file(struct symtab *table, const char *name)
{
	if (table->names.count <= NAMES_MAX)
		vec_push(&table->files, (struct symtab_file){ (uint32_t)table->entries.count,
							      symtab_add_text(table, name) });
}

void symtab_add(struct symtab *table, const char *name, uint64_t start, uint64_t size,
		enum symtab_rank rank, bool open_ended)
{
	if (!*name || table->names.count > NAMES_MAX)
		return;
	vec_push(&table->entries,
		 (struct symtab_entry){ start, MIN(size, SYMBOL_SIZE_MAX), false, rank, open_ended,
					symtab_add_text(table, name) });
}

/* `read` before `__read` and `__GI___libc_read`, and `free` before `cfree`. */
static bool symtab_prefers(const struct symtab *table, const struct symtab_entry *a,
			   const struct symtab_entry *b)
{
	const char *x = symtab_name(table, a), *y = symtab_name(table, b);
	int order[] = {
		COMPARE(a->open_ended, b->open_ended),
		COMPARE(a->rank == RANK_LABEL, b->rank == RANK_LABEL),
		COMPARE(a->rank == RANK_LOCAL, b->rank == RANK_LOCAL),
		COMPARE(strspn(x, "_"), strspn(y, "_")),
		COMPARE(strcspn(x, "@"), strcspn(y, "@")),
		COMPARE(a->rank, b->rank),
		strcmp(x, y),
	};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (order[i])
			return order[i] < 0;
	return false;
}

void symtab_sort(struct symtab *table)
{
	struct symtab_entry *last = NULL;
	uint64_t sized_end = 0;
	size_t kept = 0;

	if (!table->was_sorted)
		symtab_relate_functions(table);
	table->was_sorted = true;
	vec_sort_by_key(&table->entries);
	vec_for_each(slot, &table->entries) {
		struct symtab_entry entry = *slot;

		/* A label inside a function is no function. */
		if (entry.open_ended && entry.start < sized_end)
			continue;
		if (!entry.open_ended)
			sized_end = MAX(sized_end, entry.start + entry.size);
		if (last && last->start == entry.start) {
			bool has_aliases =
				last->has_aliases ||
				strcmp(symtab_name(table, last), symtab_name(table, &entry)) != 0;

			if (symtab_prefers(table, &entry, last))
				*last = entry;
			last->has_aliases = has_aliases;
			continue;
		}
		if (last && last->open_ended)
			last->size = MIN((uint64_t)last->size, entry.start - last->start);
		last = &table->entries.at[kept++];
		*last = entry;
	}
	table->entries.count = kept;
}

const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->entries.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= MIN(low, NESTING_MAX); back++) {
		const struct symtab_entry *entry = &table->entries.at[low - back];

		if (address - entry->start < entry->size)
			return entry;
	}
	return NULL;
}

uint64_t symtab_address_of(const struct symtab *table, const char *name)
{
	vec_for_each(entry, &table->entries)
		if (!strcmp(symtab_name(table, entry), name))
			return entry->start;
	return 0;
}

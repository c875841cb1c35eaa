// SPDX-License-Identifier: GPL-2.0-or-later
/* Works out which symbols are different functions of one name, and which are parts of a function.
 */
#include <xxhash.h>

#include "base/text.h"
#include "symbols/elf/symtab.h"

/* The unsorted entries by name. */
struct name_index {
	const struct symtab *table;
	uint32_t *slots; /* 1 + the first entry of a name, or 0 */
	size_t mask;
	uint32_t *hashes;   /* by entry, so that a search seldom has to fetch another name */
	uint32_t *first;    /* by entry: the first of its name */
	bool *is_shared;    /* by first entry: the name stands for several addresses */
	struct map in_file; /* by first entry and source file: 1 + the entry of a shared name */
};

static uint32_t hash_name(const char *name, size_t length)
{
	return (uint32_t)XXH3_64bits(name, length);
}

static uint32_t *index_slot(const struct name_index *index, const char *name, size_t length,
			    uint32_t hash)
{
	size_t at = hash & index->mask;

	for (; index->slots[at]; at = (at + 1) & index->mask) {
		uint32_t entry = index->slots[at] - 1;

		if (index->hashes[entry] != hash)
			continue;

		const char *other = symtab_name(index->table, &index->table->entries.at[entry]);

		if (!strncmp(other, name, length) && !other[length])
			break;
	}
	return &index->slots[at];
}

static void index_init(struct name_index *index, const struct symtab *table)
{
	const struct symtab_entry *entries = table->entries.at;
	size_t count = table->entries.count, size = 2;

	while (size < 2 * count)
		size *= 2;
	*index = (struct name_index){ table,
				      mem_alloc(size, sizeof(uint32_t)),
				      size - 1,
				      mem_alloc(count, sizeof(uint32_t)),
				      mem_alloc(count, sizeof(uint32_t)),
				      mem_alloc(count, sizeof(bool)),
				      { 0 } };
	for (uint32_t i = 0; i < count; i++) {
		const char *name = symtab_name(table, &entries[i]);

		index->hashes[i] = hash_name(name, strlen(name));
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *name = symtab_name(table, &entries[i]);
		uint32_t *slot = index_slot(index, name, strlen(name), index->hashes[i]);

		__builtin_prefetch(
			&index->slots[index->hashes[MIN(i + 16, count - 1)] & index->mask]);

		*slot = *slot ?: i + 1;
		index->first[i] = *slot - 1;
		index->is_shared[*slot - 1] |= entries[*slot - 1].start != entries[i].start;
	}
}

static void index_deinit(struct name_index *index)
{
	free(index->slots);
	free(index->hashes);
	free(index->first);
	free(index->is_shared);
	map_deinit(&index->in_file);
}

/* The length of "f" in "f.cold", "f.cold.2" and the like, or 0 if the name is not of a part. */
static size_t whole_name_length(const char *name)
{
	/* gcc's and clang's, BOLT's, and that of clang's basic block sections. */
	static const char *const suffixes[] = { ".cold", ".warm", ".__part" };

	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			if (!text_starts_with(dot, suffixes[i]))
				continue;

			const char *rest = dot + strlen(suffixes[i]);

			if (!rest[strspn(rest, ".0123456789")])
				return (size_t)(dot - name);
		}
	}
	return 0;
}

/* The source file that a local symbol came from, from 1; or 0. `*next` starts at 0. */
static size_t file_of_entry(const struct symtab *table, size_t entry, size_t *next)
{
	while (*next < table->files.count && table->files.at[*next].first_entry <= entry)
		++*next;
	return *next && table->entries.at[entry].rank >= RANK_LOCAL &&
			       table->names.at[table->files.at[*next - 1].name]
		       ? *next
		       : 0;
}

static void number_shared_names(struct symtab *table, struct name_index *index)
{
	struct map counts = { 0 };

	for (size_t i = 0, next = 0; i < table->entries.count; i++) {
		const struct symtab_entry *entry = &table->entries.at[i];
		size_t file = file_of_entry(table, i, &next);

		if (!index->is_shared[index->first[i]])
			continue;
		map_put(&index->in_file, map_mix(index->first[i], file), i + 1);
		if (map_get(&table->shared_names, entry->start))
			continue;

		uint32_t name = file ? table->files.at[file - 1].name : 0;
		const char *text = file ? table->names.at + name : "";
		uint64_t key = XXH3_64bits_withSeed(text, strlen(text), index->first[i]);
		uint64_t number = DECLARED_GLOBAL;

		if (entry->rank >= RANK_LOCAL) {
			number = map_get(&counts, key) + 1;
			map_put(&counts, key, number);
		}
		map_put(&table->shared_names, entry->start,
			(uint64_t)(file ? name + 1 : 0) << 32 | number);
	}
	map_deinit(&counts);
}

/* A part is local. Its function is in the same source file, or else is global. */
static void find_parts(struct symtab *table, const struct name_index *index)
{
	for (size_t i = 0, next = 0; i < table->entries.count; i++) {
		const struct symtab_entry *entry = &table->entries.at[i];
		const char *name = symtab_name(table, entry);
		size_t file = file_of_entry(table, i, &next);
		size_t length = entry->rank >= RANK_LOCAL ? whole_name_length(name) : 0;
		uint64_t whole =
			length ? *index_slot(index, name, length, hash_name(name, length)) : 0;

		if (whole && index->is_shared[whole - 1])
			whole = !file ? 0 : map_get(&index->in_file, map_mix(whole - 1, file)) ?:
					    map_get(&index->in_file, map_mix(whole - 1, 0));
		if (whole)
			map_put(&table->parts, entry->start, table->entries.at[whole - 1].start);
	}
}

void symtab_relate_functions(struct symtab *table)
{
	struct name_index index;

	index_init(&index, table);
	number_shared_names(table, &index);
	find_parts(table, &index);
	index_deinit(&index);
	vec_free(&table->files);
}

void symtab_identify(const struct symtab *table, uint64_t start, const char **name,
		     struct declaration *declaration)
{
	uint64_t whole = map_get(&table->parts, start);
	const struct symtab_entry *entry = whole ? symtab_find(table, whole) : NULL;
	uint64_t shared = map_get(&table->shared_names, entry ? whole : start);

	if (entry)
		*name = symtab_name(table, entry);
	declaration->file = shared >> 32 ? table->names.at + (shared >> 32) - 1 : NULL;
	declaration->column = (uint32_t)shared;
}

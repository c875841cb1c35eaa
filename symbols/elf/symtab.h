// SPDX-License-Identifier: GPL-2.0-or-later
/* Names by address. Starts as `{ 0 }`: add the names, sort once, then look up. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "symbols/declaration.h"

/* Among names for one address, the lowest rank wins. */
enum symtab_rank {
	RANK_GLOBAL,
	RANK_WEAK,
	RANK_LOCAL,
	RANK_LABEL, /* not even marked as a function */
};

struct symtab_entry {
	uint64_t start;
	uint32_t size : 28;
	uint32_t has_aliases : 1; /* other names have the same address */
	uint32_t rank : 2;
	uint32_t open_ended : 1; /* it has no size of its own, and ends at the next name */
	uint32_t name;
};

/* The source file of the local symbols from `first_entry` on. */
struct symtab_file {
	uint32_t first_entry, name;
};

struct symtab {
	VEC(struct symtab_entry) entries;
	struct buffer names;
	VEC(struct symtab_file) files; /* until the first sort */
	struct map shared_names; /* by start: (1 + its file's name, or 0) << 32 | its number */
	struct map parts;	 /* by start: the start of the function that it was split from */
	bool was_sorted;
};

void symtab_deinit(struct symtab *table);
/* Makes room at once for that many more, since growing by steps copies what is there. */
void symtab_expect(struct symtab *table, size_t count, size_t name_bytes);
/* With `open_ended`, `size` is the most that it can be. */
void symtab_add(struct symtab *table, const char *name, uint64_t start, uint64_t size,
		enum symtab_rank rank, bool open_ended);
/* Names the source file of the local symbols that follow, or "". */
void symtab_start_file(struct symtab *table, const char *name);
/* Also picks the public name among aliases. More may be added and sorted afterwards. */
void symtab_sort(struct symtab *table);
/* The innermost entry that holds the address, or NULL. */
const struct symtab_entry *symtab_find(const struct symtab *table, uint64_t address);
/* The address of a name, or 0. It searches them all. Sorting drops aliases. */
uint64_t symtab_address_of(const struct symtab *table, const char *name);

/* symtab_functions.c. The first sort calls this. */
void symtab_relate_functions(struct symtab *table);
/*
 * For the entry at `start`: replaces `*name` if it is a part of a function, such as "f.cold", and
 * fills in the declaration if another function has the same name.
 */
void symtab_identify(const struct symtab *table, uint64_t start, const char **name,
		     struct declaration *declaration);

static inline const char *symtab_name(const struct symtab *table, const struct symtab_entry *entry)
{
	return table->names.at + entry->name;
}

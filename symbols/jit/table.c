// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/table.h"

#include "base/clock.h"

#define FIRST_SWEEP MIB
#define KEPT_MAX (16 * MIB)
/* Samples arrive late, so replaced code stays known for this long. */
#define LINGER (5 * SEC)

enum {
	PAGE_BITS = 11,
	JIT_NAME_MAX = 4096,
	/* Of the functions in one page, only the newest so many are looked at. */
	CHAIN_MAX = 1024,
};

struct link {
	const struct jit_function *function;
	const struct link *older;
};

void jit_table_deinit(struct jit_table *table)
{
	vec_free(&table->functions);
	map_deinit(&table->pages);
	arena_deinit(&table->arena);
}

static void jit_table_insert(struct jit_table *table, const struct jit_function *facts)
{
	struct jit_function *function = arena_copy(&table->arena, facts, sizeof(*facts));
	size_t length = strnlen(facts->name, JIT_NAME_MAX);
	char *name = arena_alloc(&table->arena, length + 1);

	*(char *)mempcpy(name, facts->name, length) = '\0';
	function->name = name;
	if (facts->eh_frame_size)
		function->eh_frame =
			arena_copy(&table->arena, facts->eh_frame, facts->eh_frame_size);
	vec_push(&table->functions, function);
	for (uint64_t page = facts->start >> PAGE_BITS;
	     page <= (facts->start + facts->size - 1) >> PAGE_BITS; page++) {
		struct link link = { function, map_get_pointer(&table->pages, page) };

		map_put_pointer(&table->pages, page,
				arena_copy(&table->arena, &link, sizeof(link)));
	}
}

static size_t function_cost(const struct jit_function *function)
{
	return sizeof(*function) + strlen(function->name) + function->eh_frame_size + 16 +
	       ((function->size >> PAGE_BITS) + 2) * sizeof(struct link);
}

/* Forgets the code that was replaced a while ago, and then the oldest if too much is left. */
static void jit_table_sweep(struct jit_table *table, uint64_t now)
{
	struct jit_table fresh = { .generation = table->generation };
	size_t first = table->functions.count, cost = 0;

	for (size_t i = table->functions.count; i-- && cost < KEPT_MAX;) {
		struct jit_function *function = table->functions.at[i];
		const struct jit_function *then =
			jit_table_find(table, function->start, MAX(now, LINGER) - LINGER);

		if (then == function || function->time + LINGER > now) {
			table->functions.at[--first] = function;
			cost += function_cost(function);
		}
	}
	for (size_t i = first; i < table->functions.count; i++)
		jit_table_insert(&fresh, table->functions.at[i]);
	fresh.next_sweep = 2 * fresh.arena.size;
	jit_table_deinit(table);
	*table = fresh;
}

uint16_t jit_table_add(struct jit_table *table, struct jit_function function)
{
	if (!function.size || function.size > JIT_CODE_MAX || function.start >> 48 ||
	    !*function.name)
		return 0;
	if (!function.generation)
		function.generation = table->generation = table->generation % UINT16_MAX + 1;
	jit_table_insert(table, &function);
	if (table->arena.size > MAX(table->next_sweep, FIRST_SWEEP))
		jit_table_sweep(table, function.time);
	return function.generation;
}

static const struct jit_function *jit_table_search(const struct jit_table *table, uint64_t address,
						   uint64_t time, uint16_t generation)
{
	const struct link *link = map_get_pointer(&table->pages, address >> PAGE_BITS);
	const struct jit_function *found = NULL;

	for (size_t i = 0; link && i < CHAIN_MAX; link = link->older, i++) {
		const struct jit_function *function = link->function;

		if (address - function->start >= function->size ||
		    (generation && function->generation != generation))
			continue;
		if (!found || function->time < found->time)
			found = function;
		if (function->time <= time)
			break;
	}
	return found;
}

const struct jit_function *jit_table_find(const struct jit_table *table, uint64_t address,
					  uint64_t time)
{
	return jit_table_search(table, address, time, 0);
}

const struct jit_function *jit_table_find_generation(const struct jit_table *table,
						     uint64_t address, uint16_t generation)
{
	return jit_table_search(table, address, UINT64_MAX, generation);
}

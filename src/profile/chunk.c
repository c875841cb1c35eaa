// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/chunk.h"

struct chunk *chunk_create(uint32_t segment)
{
	struct chunk *chunk = mem_new(struct chunk);

	chunk->holders = 1;
	chunk->segment = segment;
	return chunk;
}

struct chunk *chunk_hold(struct chunk *chunk)
{
	chunk->holders++;
	return chunk;
}

void chunk_release(struct chunk *chunk)
{
	if (!chunk || --chunk->holders)
		return;
	tables_deinit(&chunk->rows);
	free(chunk);
}

void *tables_extend(union tables *tables, enum table_id id, size_t count)
{
	struct table *table = &tables->by_id[id];
	size_t size = schemas[id].row_size, first = table->count;

	table->count += count;
	if (table->count > table->capacity || !table->at)
		table->at = vec_grow(table->at, &table->capacity, table->count, size);
	return memset(tables_row(tables, id, first), 0, count * size);
}

size_t tables_size(const union tables *tables)
{
	size_t size = 0;

	for (enum table_id id = 0; id < TABLES; id++)
		size += tables->by_id[id].capacity * schemas[id].row_size;
	return size;
}

void tables_deinit(union tables *tables)
{
	for (enum table_id id = 0; id < TABLES; id++)
		vec_free(&tables->by_id[id]);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/builder.h"

#include <xxhash.h>

static void builder_open_chunk(struct builder *builder, uint32_t segment, uint64_t start,
			       uint64_t end)
{
	builder->chunk = chunk_create(segment);
	builder->chunk->start = start;
	builder->chunk->end = end;
	for (enum table_id id = 0; id < TABLES; id++)
		if (schemas[id].mode == TABLE_NUMBERED)
			builder->chunk->first[id] = (uint32_t)builder->sizes[id];
}

void builder_init(struct builder *builder, uint32_t segment, uint64_t start)
{
	*builder = (struct builder){ 0 };
	for (enum table_id id = 0; id < TABLES; id++)
		builder->sizes[id] = schemas[id].reserved;
	builder_open_chunk(builder, segment, start, start);
}

void builder_deinit(struct builder *builder)
{
	chunk_release(builder->chunk);
	map_deinit(&builder->texts);
	map_deinit(&builder->functions);
	map_deinit(&builder->locations);
	map_deinit(&builder->stacks);
}

static void builder_add_rows(struct builder *builder, enum table_id table, const void *rows,
			     size_t count)
{
	memcpy(tables_extend(&builder->chunk->rows, table, count), rows,
	       count * schemas[table].row_size);
	if (schemas[table].mode != TABLE_KEYED)
		builder->sizes[table] += count;
}

void builder_add(struct builder *builder, enum table_id table, const void *row)
{
	builder_add_rows(builder, table, row, 1);
}

/* Adds `count` rows, and returns their id. A full table gives 0: unknown. */
static uint32_t builder_append(struct builder *builder, enum table_id table, const void *rows,
			       size_t count)
{
	uint32_t id = (uint32_t)builder->sizes[table];

	if (id + count >= schemas[table].limit)
		return 0;
	builder_add_rows(builder, table, rows, count);
	return id;
}

/* The same if `key` is new; or else the id that it got before. */
static uint32_t builder_intern(struct builder *builder, struct map *known, uint64_t key,
			       enum table_id table, const void *rows, size_t count)
{
	uint32_t id = (uint32_t)map_get(known, key);

	if (!id)
		map_put(known, key, id = builder_append(builder, table, rows, count));
	return id;
}

text_id builder_text(struct builder *builder, const char *text)
{
	size_t length = text ? strnlen(text, NAME_MAX_BYTES) : 0;

	if (!length)
		return 0;

	AUTO_FREE char *cut = text[length] ? mem_strndup(text, length) : NULL;

	return builder_intern(builder, &builder->texts, XXH3_64bits(text, length), TABLE_TEXT,
			      cut ? cut : text, length + 1);
}

uint32_t builder_function(struct builder *builder, const struct function_row *function)
{
	return builder_intern(builder, &builder->functions,
			      XXH3_64bits(function, sizeof(*function)), TABLE_FUNCTION, function,
			      1);
}

uint32_t builder_location(struct builder *builder, const struct location_row *location)
{
	return builder_intern(builder, &builder->locations,
			      XXH3_64bits(location, sizeof(*location)), TABLE_LOCATION, location,
			      1);
}

uint32_t builder_stack(struct builder *builder, uint32_t parent, uint32_t frame)
{
	return builder_intern(builder, &builder->stacks, (uint64_t)parent << 32 | frame,
			      TABLE_STACK, &(struct stack_row){ parent, frame }, 1);
}

uint32_t builder_new_stack(struct builder *builder, uint32_t parent, uint32_t frame)
{
	return builder_append(builder, TABLE_STACK, &(struct stack_row){ parent, frame }, 1);
}

uint32_t builder_new_id(struct builder *builder, enum table_id table)
{
	return (uint32_t)builder->sizes[table]++;
}

void builder_code(struct builder *builder, uint32_t module, uint64_t start, const void *bytes,
		  size_t size)
{
	struct code_row row = { module, (uint32_t)builder->sizes[TABLE_CODE_BYTES], (uint32_t)size,
				start };

	if (!size || row.bytes + size > schemas[TABLE_CODE_BYTES].limit)
		return;
	builder_add_rows(builder, TABLE_CODE_BYTES, bytes, size);
	builder_add(builder, TABLE_CODE, &row);
}

double builder_fullness(const struct builder *builder)
{
	double fullest = 0;

	/* The tables that describe the run are as large in a new segment. */
	for (enum table_id id = 0; id < TABLES; id++)
		if (id < TABLE_RUN || id > TABLE_COUNTER)
			fullest = MAX(fullest,
				      (double)builder->sizes[id] / (double)schemas[id].limit);
	return fullest;
}

bool builder_has_rows(const struct builder *builder)
{
	return tables_size(&builder->chunk->rows) != 0;
}

struct chunk *builder_take(struct builder *builder, uint64_t end)
{
	struct chunk *chunk = builder->chunk;

	chunk->end = MAX(chunk->end, end);
	builder_open_chunk(builder, chunk->segment, chunk->start, chunk->end);
	return chunk;
}

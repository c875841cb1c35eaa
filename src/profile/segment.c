// SPDX-License-Identifier: GPL-2.0-or-later
/* Checks a chunk's references, and copies it into its segment. */
#include "profile/segment.h"

#include <sys/mman.h>

struct segment *segment_create(uint32_t number)
{
	struct segment *segment = mem_new(struct segment);

	segment->number = number;
	for (enum table_id id = 0; id < TABLES; id++)
		if (schemas[id].reserved)
			tables_extend(&segment->rows, id, schemas[id].reserved);
	return segment;
}

void segment_destroy(struct segment *segment)
{
	if (segment->cache)
		segment->cache_destroy(segment->cache);
	if (segment->mapped_bytes) {
		munmap(segment->rows.samples.at, segment->mapped_bytes);
		segment->rows.samples.at = NULL;
	}
	tables_deinit(&segment->rows);
	segment_forget_swap(segment);
	free(segment);
}

size_t segment_size(const struct segment *segment)
{
	const struct swapped *swapped = &segment->swapped;

	return sizeof(*segment) + tables_size(&segment->rows) - segment->mapped_bytes +
	       segment->cache_size + swapped->text.capacity +
	       swapped->text_places.capacity * sizeof(struct map_slot);
}

void segment_unmap_samples(struct segment *segment)
{
	struct sample_row *mapped = segment->rows.samples.at;

	if (!segment->mapped_bytes)
		return;
	segment->rows.samples.at = mem_copy(mapped, segment->mapped_bytes);
	munmap(mapped, segment->mapped_bytes);
	segment->mapped_bytes = 0;
}

void segment_forget_swap(struct segment *segment)
{
	vec_free(&segment->swapped.text);
	map_deinit(&segment->swapped.text_places);
	segment->swapped = (struct swapped){ 0 };
}

static uint32_t row_id(const void *row)
{
	return *(const uint32_t *)row;
}

/* Checks where the chunk's rows go, and raises `sizes[id]` to hold them. */
static bool segment_check_places(const struct segment *segment, const struct chunk *chunk,
				 enum table_id id, uint64_t *sizes)
{
	size_t count = chunk->rows.by_id[id].count, held = segment->rows.by_id[id].count;

	switch (schemas[id].mode) {
	case TABLE_NUMBERED:
		sizes[id] = MAX(sizes[id], (uint64_t)chunk->first[id] + count);
		return chunk->first[id] >= held;
	case TABLE_KEYED:
		for (size_t i = 0; i < count; i++) {
			uint64_t index = row_id(tables_row(&chunk->rows, id, i));

			if (index < schemas[id].reserved)
				return false;
			sizes[id] = MAX(sizes[id], index + 1);
		}
		return true;
	default:
		sizes[id] = held + count;
		return true;
	}
}

/* Checks one field of the chunk's rows, and raises `sizes` to hold what it refers to. */
static bool segment_check_field(const struct chunk *chunk, enum table_id id,
				const struct field *field, uint64_t *sizes)
{
	const char *row = chunk->rows.by_id[id].at;
	uint64_t greatest = 0;

	if (!field->refers && !field->limit)
		return true;
	for (size_t i = 0; i < chunk->rows.by_id[id].count; i++, row += schemas[id].row_size) {
		uint64_t value = field_get(field, row);

		if (field->earlier && value >= chunk->first[id] + i)
			return false;
		greatest = MAX(greatest, value);
	}
	if (field->refers)
		sizes[field->target] = MAX(sizes[field->target], greatest + 1);
	return !field->limit || greatest < field->limit;
}

/* Works out the size that each table will have. */
static bool segment_check(const struct segment *segment, const struct chunk *chunk, uint64_t *sizes,
			  struct error *err)
{
	const union tables *rows = &chunk->rows;

	for (enum table_id id = 0; id < TABLES; id++)
		sizes[id] = segment->rows.by_id[id].count;
	for (enum table_id id = 0; id < TABLES; id++) {
		const struct schema *schema = &schemas[id];

		if (!rows->by_id[id].count)
			continue;
		if (!segment_check_places(segment, chunk, id, sizes))
			return error_set(err, "%s rows are out of order", schema->name);
		for (size_t f = 0; f < schema->field_count; f++)
			if (!segment_check_field(chunk, id, &schema->fields[f], sizes))
				return error_set(err, "a %s has an impossible %s", schema->name,
						 schema->fields[f].name);
	}
	vec_for_each(code, &rows->code)
		sizes[TABLE_CODE_BYTES] =
			MAX(sizes[TABLE_CODE_BYTES], (uint64_t)code->bytes + code->size);
	if (rows->text.count && rows->text.at[rows->text.count - 1])
		return error_set(err, "a name has no end");
	return chunk->start <= chunk->end || error_set(err, "a segment ends before it starts");
}

static bool segment_check_limits(const struct segment *segment, const struct chunk *chunk,
				 const uint64_t *sizes, size_t *gap_allowance, struct error *err)
{
	size_t gaps = 0;

	for (enum table_id id = 0; id < TABLES; id++) {
		size_t given = segment->rows.by_id[id].count + chunk->rows.by_id[id].count;

		if (sizes[id] > schemas[id].limit)
			return error_set(err, "a segment claims %llu %s rows; the limit is %zu",
					 (unsigned long long)sizes[id], schemas[id].name,
					 schemas[id].limit);
		gaps += sub_or_zero(sizes[id], given) * schemas[id].row_size;
	}
	if (gaps > *gap_allowance)
		return error_set(err, "too many of the definitions in use are missing");
	*gap_allowance -= gaps;
	return true;
}

static void segment_copy_table(struct segment *segment, const struct chunk *chunk, enum table_id id,
			       size_t size)
{
	const struct schema *schema = &schemas[id];
	size_t count = chunk->rows.by_id[id].count, held = segment->rows.by_id[id].count;

	if (size > held)
		tables_extend(&segment->rows, id, size - held);
	if (schema->mode != TABLE_KEYED) {
		size_t first = schema->mode == TABLE_LOG ? held : chunk->first[id];

		if (count)
			memcpy(tables_row(&segment->rows, id, first), chunk->rows.by_id[id].at,
			       count * schema->row_size);
		return;
	}
	for (size_t index = held; index < size; index++)
		*(uint32_t *)tables_row(&segment->rows, id, index) = (uint32_t)index;
	for (size_t i = 0; i < count; i++) {
		const void *row = tables_row(&chunk->rows, id, i);

		memcpy(tables_row(&segment->rows, id, row_id(row)), row, schema->row_size);
		if (row_id(row) < held && schema->reserved)
			segment->names_revision = segment->revision;
	}
}

bool segment_add(struct segment *segment, const struct chunk *chunk, size_t *gap_allowance,
		 struct error *err)
{
	uint64_t sizes[TABLES];

	if (!segment_check(segment, chunk, sizes, err) ||
	    !segment_check_limits(segment, chunk, sizes, gap_allowance, err))
		return false;
	if (chunk->rows.samples.count)
		segment_unmap_samples(segment);
	segment->start = segment->revision++ ? MIN(segment->start, chunk->start) : chunk->start;
	segment->end = MAX(segment->end, chunk->end);
	for (enum table_id id = 0; id < TABLES; id++)
		segment_copy_table(segment, chunk, id, sizes[id]);
	return true;
}

struct chunk *segment_to_chunk(const struct segment *segment)
{
	struct chunk *chunk = chunk_create(segment->number);

	chunk->start = segment->start;
	chunk->end = segment->end;
	for (enum table_id id = 0; id < TABLES; id++) {
		size_t first = schemas[id].reserved, count = segment->rows.by_id[id].count - first;

		chunk->first[id] = (uint32_t)first;
		if (count)
			memcpy(tables_extend(&chunk->rows, id, count),
			       tables_row(&segment->rows, id, first), count * schemas[id].row_size);
	}
	return chunk;
}

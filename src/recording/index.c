// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds, stores and reads the index of segments. */
#include "recording/index.h"

#include "recording/format.h"

void index_deinit(struct index *index)
{
	vec_free(&index->entries);
	map_deinit(&index->places);
}

static void index_push(struct index *index, struct index_entry entry)
{
	vec_push(&index->entries, entry);
	map_put(&index->places, entry.segment, index->entries.count);
}

void index_add(struct index *index, const struct chunk *chunk, uint64_t from, uint64_t to)
{
	if (!map_get(&index->places, chunk->segment))
		index_push(index,
			   (struct index_entry){ chunk->segment, chunk->start, .from = from });

	struct index_entry *entry = &index->entries.at[map_get(&index->places, chunk->segment) - 1];

	entry->start = MIN(entry->start, chunk->start);
	entry->end = MAX(entry->end, chunk->end);
	entry->samples += chunk->rows.samples.count;
	entry->to = to;
}

bool index_encode(const struct index *index, struct codec *codec)
{
	struct buffer *out = &codec->plain;

	out->count = 0;
	buffer_varint(out, index->entries.count);
	vec_for_each(entry, &index->entries) {
		buffer_varint(out, entry->segment);
		buffer_varint(out, entry->start);
		buffer_varint(out, entry->end);
		buffer_varint(out, entry->samples);
		buffer_varint(out, entry->from);
		buffer_varint(out, entry->to);
	}
	codec_pack(codec, 0);
	return MAX(out->count, codec->packed.count) <= FORMAT_BLOCK_LIMIT;
}

static void index_decode(struct index *index, struct cursor in, uint64_t file_size)
{
	uint64_t count = cursor_varint(&in);
	bool ok = count <= FORMAT_SEGMENT_LIMIT;

	for (uint64_t last_from = 0; ok && count; count--) {
		struct index_entry entry;

		entry.segment = cursor_varint(&in);
		entry.start = cursor_varint(&in);
		entry.end = cursor_varint(&in);
		entry.samples = cursor_varint(&in);
		entry.from = cursor_varint(&in);
		entry.to = cursor_varint(&in);
		ok = !in.failed && last_from < entry.from && entry.from < entry.to &&
		     entry.to < file_size;
		last_from = entry.from;
		index_push(index, entry);
	}
	if (!ok) {
		index_deinit(index);
		*index = (struct index){ 0 };
	}
}

/* The payload of the intact block that was written at `position` and still lies there, or NULL. */
static void *index_read_block(const struct input *input, uint64_t position, enum block_kind kind,
			      struct block_header *header)
{
	AUTO_FREE void *bytes = input_copy(input, position, sizeof(*header));
	struct cursor cursor = cursor_over(bytes, bytes ? sizeof(*header) : 0);

	if (!format_take_block(&cursor, header) || header->kind != kind ||
	    header->position != position || header->size > FORMAT_BLOCK_LIMIT)
		return NULL;

	void *payload = input_copy(input, position + sizeof(*header), header->size);

	if (payload && format_payload_is_intact(header, payload))
		return payload;
	free(payload);
	return NULL;
}

void index_load(struct index *index, struct codec *codec, const struct input *input)
{
	uint64_t size = input_size(input);
	struct block_header header;
	struct error ignored;
	AUTO_FREE void *end =
		index_read_block(input, sub_or_zero(size, FORMAT_END_SIZE), BLOCK_END, &header);

	if (!end)
		return;

	struct cursor cursor = cursor_over(end, header.size);
	AUTO_FREE void *payload =
		index_read_block(input, cursor_u64(&cursor), BLOCK_INDEX, &header);

	if (payload && codec_unpack(codec, payload, header.size, &ignored))
		index_decode(index, cursor_over(codec->plain.at, codec->plain.count), size);
}

void index_narrow(struct index *index, uint64_t from, uint64_t to)
{
	const struct index_entry *entries = index->entries.at;
	size_t count = index->entries.count;
	struct index kept = { 0 };

	/*
	 * The first and the last segment give the run's extent and how it ended. A reading covers
	 * the time before it, so the segment after the stretch is needed too.
	 */
	for (size_t i = 0; i < count; i++)
		if (!i || i == count - 1 ||
		    (entries[i].end >= from &&
		     sub_or_zero(entries[i - 1].start, entries[0].start) <= to))
			index_push(&kept, entries[i]);
	index_deinit(index);
	*index = kept;
}

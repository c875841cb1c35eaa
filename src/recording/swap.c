// SPDX-License-Identifier: GPL-2.0-or-later
/* In the file, a segment is a run of compressed pieces, each after its size. */
#include "recording/swap.h"

#include <sys/mman.h>
#include <xxhash.h>

#include "base/file.h"
#include "recording/codec.h"

struct swap {
	int fd;
	uint64_t size;
	struct codec codec;
	struct map code; /* hashes of the functions whose code a swapped segment holds */
};

static const enum table_id swapped_tables[] = { TABLE_TEXT,  TABLE_FUNCTION, TABLE_LOCATION,
						TABLE_FRAME, TABLE_STACK,    TABLE_SAMPLE };

struct swap *swap_create(struct error *err)
{
	int fd = file_open_temporary();

	if (fd < 0) {
		error_errno(err, "cannot make a file in %s (TMPDIR)", file_temporary_folder());
		return NULL;
	}

	struct swap *swap = mem_new(struct swap);

	swap->fd = fd;
	return swap;
}

void swap_destroy(struct swap *swap)
{
	if (!swap)
		return;
	close(swap->fd);
	codec_deinit(&swap->codec);
	map_deinit(&swap->code);
	free(swap);
}

static void swap_free_tables(struct segment *segment)
{
	for (size_t i = 0; i < ARRAY_SIZE(swapped_tables); i++)
		vec_free(&segment->rows.by_id[swapped_tables[i]]);
}

static void swap_keep_column(struct swapped *swapped, const union tables *rows, const char *text,
			     enum table_id id, const struct field *field)
{
	for (size_t row = 0; row < rows->by_id[id].count; row++) {
		uint64_t at = field_get(field, tables_row(rows, id, row));

		if (map_get(&swapped->text_places, at))
			continue;
		map_put(&swapped->text_places, at, swapped->text.count + 1);
		buffer_add(&swapped->text, text + at, strlen(text + at) + 1);
	}
}

/* Copies the text that the tables which stay in memory refer to. */
static void swap_keep_text(struct segment *segment)
{
	struct swapped *swapped = &segment->swapped;
	union tables staying = segment->rows;

	for (size_t i = 0; i < ARRAY_SIZE(swapped_tables); i++)
		staying.by_id[swapped_tables[i]].count = 0;
	map_put(&swapped->text_places, 0, 1);
	buffer_add(&swapped->text, "", 1);
	for (enum table_id id = 0; id < TABLES; id++) {
		for (size_t f = 0; f < schemas[id].field_count; f++) {
			const struct field *field = &schemas[id].fields[f];

			if (field->refers && field->target == TABLE_TEXT)
				swap_keep_column(swapped, &staying, segment->rows.text.at, id,
						 field);
		}
	}
}

static uint64_t swap_hash_code(const struct segment *segment, const struct code_row *code)
{
	const struct module_row *module = &segment->rows.modules.at[code->module];
	const char *path = segment_text(segment, module->path);
	const char *build_id = segment_text(segment, module->build_id);
	uint64_t hash =
		XXH3_64bits_withSeed(path, strlen(path), map_mix(code->start, module->stamp));

	hash = XXH3_64bits_withSeed(build_id, strlen(build_id), hash);
	return XXH3_64bits_withSeed(segment->rows.code_bytes.at + code->bytes, code->size, hash);
}

/* The live view records hot code again in each segment, and any one copy serves them all. */
static void swap_drop_repeated_code(struct swap *swap, struct segment *segment)
{
	union tables *rows = &segment->rows, kept = { 0 };
	uint64_t holder = (uint64_t)segment->number + 1;

	segment->swapped.code_bytes = rows->code_bytes.count;
	vec_for_each(code, &rows->code) {
		uint64_t hash = code->size ? swap_hash_code(segment, code) : 0;
		uint64_t first = map_get(&swap->code, hash);
		struct code_row row = *code;

		/* Rows can share bytes, and then their copies would take more room than before. */
		if (kept.code_bytes.count + code->size > rows->code_bytes.count) {
			tables_deinit(&kept);
			return;
		}
		if (!code->size || (first && first != holder))
			continue;
		map_put(&swap->code, hash, holder);
		row.bytes = (uint32_t)kept.code_bytes.count;
		memcpy(vec_extend(&kept.code_bytes, row.size), rows->code_bytes.at + code->bytes,
		       row.size);
		vec_push(&kept.code, row);
	}
	vec_free(&rows->code);
	vec_free(&rows->code_bytes);
	rows->code = kept.code;
	rows->code_bytes = kept.code_bytes;
}

bool swap_out(struct swap *swap, struct segment *segment, struct error *err)
{
	const struct buffer *packed = &swap->codec.packed;
	struct chunk rest = { 0 };
	uint64_t from = swap->size;

	segment_unmap_samples(segment);
	for (size_t i = 0; i < ARRAY_SIZE(swapped_tables); i++)
		rest.rows.by_id[swapped_tables[i]] = segment->rows.by_id[swapped_tables[i]];
	for (bool more = true; more;) {
		struct chunk piece = { 0 };

		more = codec_cut_piece(&rest, &piece);
		codec_encode(&swap->codec, &piece);
		if (lseek(swap->fd, (off_t)swap->size, SEEK_SET) < 0 ||
		    !file_write_quietly(swap->fd, &packed->count, sizeof(packed->count)) ||
		    !file_write_quietly(swap->fd, packed->at, packed->count))
			return error_errno(err, "cannot write a file in %s (TMPDIR)",
					   file_temporary_folder());
		swap->size += sizeof(packed->count) + packed->count;
	}
	segment->swapped = (struct swapped){ .file = swap, .from = from, .to = swap->size };
	swap_drop_repeated_code(swap, segment);
	swap_keep_text(segment);
	swap_free_tables(segment);
	return true;
}

/* Moves `*offset` past it. */
static struct chunk *swap_read_piece(struct swap *swap, uint64_t *offset, struct error *err)
{
	struct buffer *packed = &swap->codec.packed;
	size_t size = 0;
	bool ok = pread(swap->fd, &size, sizeof(size), (off_t)*offset) == sizeof(size);

	vec_reserve(packed, size);
	*offset += sizeof(size) + size;
	if (ok && pread(swap->fd, packed->at, size, (off_t)(*offset - size)) == (ssize_t)size)
		return codec_decode(&swap->codec, 0, packed->at, size, err);
	error_errno(err, "cannot read it");
	return NULL;
}

static void swap_read_tables(struct segment *segment)
{
	for (uint64_t offset = segment->swapped.from; offset < segment->swapped.to;) {
		struct error err = { 0 };
		struct chunk *piece = swap_read_piece(segment->swapped.file, &offset, &err);

		/* Like memory that fails, this leaves nothing to go on with. */
		if (!piece)
			error_exit("the temporary file of --memory is damaged: %s", err.message);
		for (enum table_id id = 0; id < TABLES; id++) {
			const struct table *table = &piece->rows.by_id[id];

			if (table->count)
				memcpy(tables_extend(&segment->rows, id, table->count), table->at,
				       table->count * schemas[id].row_size);
		}
		chunk_release(piece);
	}
}

void swap_in(struct segment *segment)
{
	if (!segment->swapped.file)
		return;
	swap_read_tables(segment);
	/* A later chunk's code goes after all that came before. */
	tables_extend(&segment->rows, TABLE_CODE_BYTES,
		      segment->swapped.code_bytes - segment->rows.code_bytes.count);
	segment_forget_swap(segment);
}

/* Where its tables are is no part of what a segment says, so these two take it as const. */

void swap_pin(const struct segment *segment)
{
	struct segment *owner = (struct segment *)segment;

	if (swap_is_out(owner))
		swap_read_tables(owner);
	owner->swapped.pins++;
}

void swap_unpin(const struct segment *segment)
{
	struct segment *owner = (struct segment *)segment;

	owner->swapped.pins--;
	if (swap_is_out(owner))
		swap_free_tables(owner);
	if (owner->mapped_bytes && !owner->swapped.pins)
		madvise(owner->rows.samples.at, owner->mapped_bytes, MADV_DONTNEED);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Encodes and decodes chunks. */
#include "recording/codec.h"

#include <zstd.h>

#include "recording/column.h"
#include "recording/format.h"

/* An ordinary run's chunks are small and few: the slow level saves 3% of them for under 1 ms each.
 */
#define SMALL_BYTES (32 * KIB)
#define SMALL_LEVEL 12
#define LARGE_LEVEL 3
/* Machine code is most of a short recording, and comes once: this level saves 12% of it. */
#define CODE_BYTES (256 * KIB)
#define CODE_LEVEL 14
/* A column this long repays entropy tables of its own, which a new zstd block brings. */
#define OWN_BLOCK_BYTES 800

/* A large chunk is written in pieces with this many bytes of rows, so that damage costs little. */
#define PIECE_BYTES (512 * KIB)

void codec_deinit(struct codec *codec)
{
	ZSTD_freeCCtx(codec->compressor);
	ZSTD_freeDCtx(codec->decompressor);
	vec_free(&codec->plain);
	vec_free(&codec->packed);
	vec_free(&codec->columns);
	vec_free(&codec->breaks);
}

static void codec_compress(struct codec *codec, size_t from, size_t to, ZSTD_EndDirective how)
{
	ZSTD_inBuffer in = { codec->plain.at + from, to - from, 0 };
	size_t pending;

	do {
		vec_reserve(&codec->packed, codec->packed.count + ZSTD_compressBound(in.size));

		ZSTD_outBuffer out = { codec->packed.at, codec->packed.capacity,
				       codec->packed.count };

		pending = ZSTD_compressStream2(codec->compressor, &out, &in, how);
		if (ZSTD_isError(pending)) {
			error_warn("cannot compress: %s", ZSTD_getErrorName(pending));
			abort();
		}
		codec->packed.count = out.pos;
	} while (pending);
}

static int codec_level(size_t bytes, size_t of_code)
{
	if (of_code > bytes / 2 && bytes < CODE_BYTES)
		return CODE_LEVEL;
	return bytes < SMALL_BYTES ? SMALL_LEVEL : LARGE_LEVEL;
}

void codec_pack(struct codec *codec, size_t code_bytes)
{
	size_t done = 0;

	if (!codec->compressor)
		codec->compressor = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel,
			       codec_level(codec->plain.count, code_bytes));
	ZSTD_CCtx_setPledgedSrcSize(codec->compressor, codec->plain.count);
	codec->packed.count = 0;
	vec_for_each(place, &codec->breaks) {
		codec_compress(codec, done, *place, ZSTD_e_flush);
		done = *place;
	}
	codec_compress(codec, done, codec->plain.count, ZSTD_e_end);
	codec->breaks.count = 0;
}

/* libzstd would also take several, and pass those of before its standard to its old decoders. */
static bool is_one_frame(const void *payload, size_t size)
{
	struct cursor bytes = cursor_over(payload, size);

	return cursor_u32(&bytes) == ZSTD_MAGICNUMBER &&
	       ZSTD_findFrameCompressedSize(payload, size) == size;
}

bool codec_unpack(struct codec *codec, const void *payload, size_t size, struct error *err)
{
	unsigned long long claimed = is_one_frame(payload, size)
					     ? ZSTD_getFrameContentSize(payload, size)
					     : ZSTD_CONTENTSIZE_ERROR;

	if (claimed == ZSTD_CONTENTSIZE_UNKNOWN || claimed == ZSTD_CONTENTSIZE_ERROR)
		return error_set(err, "a block is not one zstd frame of known size");
	if (claimed > FORMAT_BLOCK_LIMIT)
		return error_set(err, "a block claims %llu bytes; the limit is %d", claimed,
				 FORMAT_BLOCK_LIMIT);
	if (!codec->decompressor)
		codec->decompressor = ZSTD_createDCtx();
	vec_reserve(&codec->plain, claimed);

	size_t got =
		ZSTD_decompressDCtx(codec->decompressor, codec->plain.at, claimed, payload, size);

	if (ZSTD_isError(got))
		return error_set(err, "a block does not decompress: %s", ZSTD_getErrorName(got));
	codec->plain.count = got;
	return true;
}

static struct row_span codec_rows(const struct chunk *chunk, enum table_id id)
{
	return (struct row_span){ chunk->rows.by_id[id].at, chunk->rows.by_id[id].count,
				  schemas[id].row_size,
				  schemas[id].mode == TABLE_NUMBERED ? chunk->first[id] : 0 };
}

static void codec_encode_table(struct codec *codec, const struct chunk *chunk, enum table_id id)
{
	const struct schema *schema = &schemas[id];
	struct row_span rows = codec_rows(chunk, id);
	struct buffer *columns = &codec->columns;
	size_t first_break = codec->breaks.count;

	columns->count = 0;
	for (size_t f = 0; f < schema->field_count; f++) {
		size_t before = columns->count;

		column_encode(columns, &rows, &schema->fields[f]);
		if (columns->count - before >= OWN_BLOCK_BYTES)
			vec_push(&codec->breaks, columns->count);
	}
	buffer_varint(&codec->plain, id);
	buffer_varint(&codec->plain, rows.first);
	buffer_varint(&codec->plain, rows.count);
	buffer_varint(&codec->plain, columns->count);
	for (size_t i = first_break; i < codec->breaks.count; i++)
		codec->breaks.at[i] += codec->plain.count;
	buffer_add(&codec->plain, columns->at, columns->count);
}

bool codec_cut_piece(struct chunk *rest, struct chunk *piece)
{
	size_t room = PIECE_BYTES;

	/* A table refers only to itself and to those before it, so this order orphans nothing. */
	for (enum table_id id = 0; id < TABLES; id++) {
		struct table *table = &rest->rows.by_id[id];
		size_t count = MIN(table->count, room / schemas[id].row_size);

		if (id == TABLE_TEXT && count < table->count)
			count += strlen(rest->rows.text.at + count) + 1;
		piece->first[id] = rest->first[id];
		piece->rows.by_id[id] = (struct table){ table->at, count, count };
		if (count)
			table->at = tables_row(&rest->rows, id, count);
		table->count -= count;
		rest->first[id] += (uint32_t)count;
		room = sub_or_zero(room, count * schemas[id].row_size);
		if (table->count)
			return true;
	}
	return false;
}

void codec_encode(struct codec *codec, const struct chunk *chunk)
{
	codec->plain.count = 0;
	buffer_varint(&codec->plain, chunk->start);
	buffer_varint(&codec->plain, chunk->end);
	for (enum table_id id = 0; id < TABLES; id++)
		if (chunk->rows.by_id[id].count)
			codec_encode_table(codec, chunk, id);
	codec_pack(codec, chunk->rows.by_id[TABLE_CODE_BYTES].count);
}

static size_t codec_row_bytes(const struct chunk *chunk)
{
	size_t size = 0;

	for (enum table_id id = 0; id < TABLES; id++)
		size += chunk->rows.by_id[id].count * schemas[id].row_size;
	return size;
}

static bool codec_decode_table(struct cursor *in, struct chunk *chunk, struct error *err)
{
	uint64_t id = cursor_varint(in), first = cursor_varint(in), count = cursor_varint(in);
	struct cursor columns = cursor_split(in, cursor_varint(in));

	if (in->failed)
		return error_set(err, "a table runs past the end of its chunk");
	if (id >= TABLES || !count)
		return true;

	const struct schema *schema = &schemas[id];

	if (chunk->rows.by_id[id].count)
		return error_set(err, "a chunk has two %s tables", schema->name);
	if (count > (FORMAT_ROWS_LIMIT - codec_row_bytes(chunk)) / schema->row_size)
		return error_set(err, "a chunk claims %llu %s rows, past its limit of %d bytes",
				 (unsigned long long)count, schema->name, FORMAT_ROWS_LIMIT);
	if (first > schema->limit)
		return error_set(err, "a chunk claims %s row %llu; the limit is %zu", schema->name,
				 (unsigned long long)first, schema->limit);
	chunk->first[id] = (uint32_t)first;
	tables_extend(&chunk->rows, id, count);

	struct row_span rows = codec_rows(chunk, id);

	for (size_t f = 0; f < schema->field_count && columns.left; f++)
		if (!column_decode(&columns, &rows, &schema->fields[f]))
			return error_set(err, "the %s column of the %s table is malformed",
					 schema->fields[f].name, schema->name);
	return true;
}

struct chunk *codec_decode(struct codec *codec, uint32_t segment, const void *payload, size_t size,
			   struct error *err)
{
	if (!codec_unpack(codec, payload, size, err))
		return NULL;

	struct cursor in = cursor_over(codec->plain.at, codec->plain.count);
	struct chunk *chunk = chunk_create(segment);

	chunk->start = cursor_varint(&in);
	chunk->end = cursor_varint(&in);

	bool ok = !in.failed || error_set(err, "a chunk has no times");

	while (ok && in.left)
		ok = codec_decode_table(&in, chunk, err);
	if (ok)
		return chunk;
	chunk_release(chunk);
	return NULL;
}

size_t codec_expanded(const struct codec *codec, const struct chunk *chunk)
{
	return codec->plain.count + codec_row_bytes(chunk);
}

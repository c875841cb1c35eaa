// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the blocks of a recording. */
#include "recording/writer.h"

#include <errno.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "recording/destination.h"
#include "recording/format.h"
#include "recording/index.h"
#include "recording/swap.h"

struct writer {
	struct destination destination;
	struct codec codec;
	struct index index;
	struct buffer block;
	uint64_t position, expanded;
	uint64_t time; /* up to which the file is whole */
};

static bool writer_fail(struct writer *writer, struct error *err)
{
	int cause = errno;
	bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;

	error_errno(err, "cannot write %s", writer->destination.name);
	if (cause == EPIPE)
		error_set(err, "cannot write %s: its reader has gone", writer->destination.name);
	else if (writer->destination.committed)
		error_set(err, "%s; the first %s of the recording can be read", err->message,
			  text_duration(writer->time).text);
	if (is_full)
		error_set(err, "%s; make room, or choose another place with -o", err->message);
	err->number = cause;
	return false;
}

static bool writer_put(struct writer *writer, const void *bytes, size_t size, struct error *err)
{
	if (!file_write_quietly(writer->destination.fd, bytes, size))
		return writer_fail(writer, err);
	writer->position += size;
	return true;
}

static bool writer_put_block(struct writer *writer, enum block_kind kind, uint32_t segment,
			     const void *payload, size_t size, struct error *err)
{
	struct block_header header = { .kind = kind,
				       .position = writer->position,
				       .segment = segment,
				       .size = (uint32_t)size };

	format_seal_block(&header, payload);
	writer->block.count = 0;
	buffer_add(&writer->block, &header, sizeof(header));
	buffer_add(&writer->block, payload, size);
	return writer_put(writer, writer->block.at, writer->block.count, err);
}

struct writer *writer_open(const char *path, struct error *err)
{
	struct writer *writer = mem_new(struct writer);
	struct file_header header = format_file_header();

	if (!destination_open(&writer->destination, path, err)) {
		free(writer);
		return NULL;
	}
	if (writer_put(writer, &header, sizeof(header), err))
		return writer;
	writer_close(writer);
	return NULL;
}

bool writer_spares(const char *path, const char *input, struct error *err)
{
	AUTO_FREE char *old = destination_old_path(path);

	return output_spares(path, input, err) &&
	       (access(path, F_OK) || output_spares(old, input, err));
}

const char *writer_kept(const struct writer *writer)
{
	return writer->destination.kept;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->position;
}

static bool writer_add_piece(struct writer *writer, const struct chunk *piece, struct error *err)
{
	static const char padding[4 * KIB];
	const struct buffer *packed = &writer->codec.packed;

	codec_encode(&writer->codec, piece);
	writer->expanded += codec_expanded(&writer->codec, piece);
	/* Rows that hardly vary can compress better than a reader would believe. */
	while (!format_may_expand(writer->position, writer->expanded))
		if (!writer_put_block(writer, BLOCK_PADDING, 0, padding, sizeof(padding), err))
			return false;

	uint64_t from = writer->position;

	if (!writer_put_block(writer, BLOCK_CHUNK, piece->segment, packed->at, packed->count, err))
		return false;
	index_add(&writer->index, piece, from, writer->position);
	return true;
}

bool writer_add(struct writer *writer, const struct chunk *chunk, struct error *err)
{
	struct chunk rest = { .rows = chunk->rows };

	memcpy(rest.first, chunk->first, sizeof(rest.first));
	for (bool more = true; more;) {
		struct chunk piece = { .segment = chunk->segment,
				       .start = chunk->start,
				       .end = chunk->end };

		more = codec_cut_piece(&rest, &piece);
		if (!writer_add_piece(writer, &piece, err))
			return false;
	}
	writer->time = MAX(writer->time, chunk->end);
	destination_commit(&writer->destination);
	return true;
}

bool writer_add_segment(struct writer *writer, const struct segment *segment, struct error *err)
{
	swap_pin(segment);

	struct chunk *chunk = segment_to_chunk(segment);

	swap_unpin(segment);

	bool ok = writer_add(writer, chunk, err);

	chunk_release(chunk);
	return ok;
}

bool writer_add_profile(struct writer *writer, const struct profile *profile, struct error *err)
{
	vec_for_each(segment, &profile->segments)
		if (!writer_add_segment(writer, *segment, err))
			return false;
	return true;
}

bool writer_finish(struct writer *writer, struct error *err)
{
	const struct buffer *packed = &writer->codec.packed;
	uint64_t index = index_encode(&writer->index, &writer->codec) ? writer->position : 0;

	if (index && !writer_put_block(writer, BLOCK_INDEX, 0, packed->at, packed->count, err))
		return false;
	if (!writer_put_block(writer, BLOCK_END, 0, &index, sizeof(index), err))
		return false;
	destination_commit(&writer->destination);
	return file_flush(writer->destination.fd) || writer_fail(writer, err);
}

void writer_close(struct writer *writer)
{
	if (!writer)
		return;
	destination_close(&writer->destination);
	codec_deinit(&writer->codec);
	index_deinit(&writer->index);
	vec_free(&writer->block);
	free(writer);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/stream.h"

#include <zstd.h>

#include "capture/perf_abi.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define UNPACK_SIZE (256 * KIB)

void perfdata_stream_deinit(struct perfdata_stream *stream)
{
	ZSTD_freeDCtx(stream->decompressor);
	vec_free(&stream->packed);
	vec_free(&stream->plain);
}

/* The size that the record at the front claims, or a header's if not even that is there. */
static size_t claimed_size(struct cursor bytes)
{
	cursor_take(&bytes, offsetof(struct perf_event_header, size));

	uint16_t size = cursor_u16(&bytes);

	return bytes.failed ? HEADER_SIZE : size;
}

struct perfdata_record perfdata_record_take(struct cursor *bytes)
{
	size_t size = claimed_size(*bytes);
	struct perfdata_record record = {
		.whole = cursor_split(bytes, size < HEADER_SIZE ? UINT64_MAX : size),
	};

	record.body = record.whole;
	record.type = cursor_u32(&record.body);
	record.misc = cursor_u16(&record.body);
	cursor_take(&record.body, sizeof(uint16_t));
	return record;
}

static struct cursor stream_plain(const struct perfdata_stream *stream)
{
	size_t left = stream->plain.count - stream->plain_used;

	return cursor_over(left ? stream->plain.at + stream->plain_used : NULL, left);
}

static enum input_status stream_end(struct perfdata_stream *stream, bool is_damaged)
{
	const struct input *input = stream->input;
	uint64_t end = stream->end;

	if (end == UINT64_MAX)
		end = input->is_file ? input_size(input) : input->offset + input_peek(input).left;
	stream->unread = MAX(sub_or_zero(end, input->offset), stream->payload) +
			 stream_plain(stream).left + is_damaged * stream->packed.count;
	stream->is_damaged = is_damaged;
	return INPUT_END;
}

/* The compressed records are pieces of one zstd stream, cut with no regard for what it holds. */
static bool stream_unpack(struct perfdata_stream *stream)
{
	struct buffer *plain = &stream->plain;

	if (!stream->decompressor)
		stream->decompressor = ZSTD_createDCtx();
	vec_remove(plain, 0, stream->plain_used);
	stream->plain_used = 0;
	vec_reserve(plain, UNPACK_SIZE);

	ZSTD_inBuffer in = { stream->packed.at, stream->packed.count, stream->packed_used };
	ZSTD_outBuffer out = { plain->at, UNPACK_SIZE, plain->count };

	if (ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &out, &in)))
		return false;
	stream->packed_used = in.pos;
	plain->count = out.pos;
	stream->may_unpack = in.pos < in.size || out.pos == out.size;
	return true;
}

static bool stream_keep_packed(struct perfdata_stream *stream, struct perfdata_record *record)
{
	struct cursor bytes = record->body;

	if (record->type == PERFDATA_COMPRESSED2)
		bytes = cursor_split(&record->body, cursor_u64(&record->body));
	stream->packed.count = stream->packed_used = 0;
	if (bytes.left)
		buffer_add(&stream->packed, bytes.at, bytes.left);
	stream->may_unpack = bytes.left;
	return !bytes.failed;
}

static enum input_status stream_pass_payload(struct perfdata_stream *stream, struct error *err)
{
	enum input_status status = INPUT_READY;

	while (stream->payload && (status = input_need(stream->input, 1, err)) == INPUT_READY) {
		size_t size = MIN(stream->payload, input_peek(stream->input).left);

		input_skip(stream->input, size);
		stream->payload -= size;
	}
	return status;
}

/* The next record of the input itself. */
static enum input_status stream_read(struct perfdata_stream *stream, struct perfdata_record *record,
				     struct error *err)
{
	struct input *input = stream->input;
	enum input_status status = stream_pass_payload(stream, err);

	if (input->offset >= stream->end)
		return stream_end(stream, false);
	if (status == INPUT_READY)
		status = input_need(input, HEADER_SIZE, err);
	if (status == INPUT_READY)
		status = input_need(input, claimed_size(input_peek(input)), err);
	if (status != INPUT_READY)
		return status == INPUT_END ? stream_end(stream, false) : status;

	struct cursor bytes = input_peek(input);

	*record = perfdata_record_take(&bytes);
	if (record->whole.failed || record->whole.left > stream->end - input->offset)
		return stream_end(stream, true);
	input_skip(input, record->whole.left);
	bytes = record->body;
	if (record->type == PERFDATA_AUXTRACE)
		stream->payload = cursor_u64(&bytes);
	else if (record->type == PERFDATA_TRACING_DATA)
		stream->payload = cursor_u32(&bytes);
	return INPUT_READY;
}

enum input_status perfdata_stream_next(struct perfdata_stream *stream,
				       struct perfdata_record *record, struct error *err)
{
	for (;;) {
		struct cursor plain = stream_plain(stream);

		if (claimed_size(plain) <= plain.left) {
			*record = perfdata_record_take(&plain);
			stream->plain_used += record->whole.left;
			return record->whole.failed ? stream_end(stream, true) : INPUT_READY;
		}
		if (stream->may_unpack) {
			if (!stream_unpack(stream))
				return stream_end(stream, true);
			continue;
		}

		enum input_status status = stream_read(stream, record, err);

		if (status != INPUT_READY ||
		    (record->type != PERFDATA_COMPRESSED && record->type != PERFDATA_COMPRESSED2))
			return status;
		if (!stream_keep_packed(stream, record))
			return stream_end(stream, true);
	}
}

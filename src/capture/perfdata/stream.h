// SPDX-License-Identifier: GPL-2.0-or-later
/* The records of a perf.data in their order, out of the file, the pipe and any compression. */
#pragma once

#include "base/input.h"

/* The records that perf itself writes, beside the kernel's. */
enum perfdata_type {
	PERFDATA_ATTR = 64,
	PERFDATA_TRACING_DATA = 66,
	PERFDATA_BUILD_ID = 67,
	PERFDATA_FINISHED_ROUND = 68,
	PERFDATA_ID_INDEX = 69,
	PERFDATA_AUXTRACE = 71,
	PERFDATA_STAT = 76,
	PERFDATA_EVENT_UPDATE = 78,
	PERFDATA_FEATURE = 80,
	PERFDATA_COMPRESSED = 81,
	PERFDATA_COMPRESSED2 = 83,
};

struct perfdata_record {
	uint32_t type;
	uint16_t misc;
	struct cursor whole, body; /* with its header, and without */
};

/* Starts as `{ .input = ..., .end = ... }`, with the input at the first record. */
struct perfdata_stream {
	struct input *input;
	uint64_t end; /* the offset after the last record; UINT64_MAX for the end of the input */

	/* Once it has ended. */
	uint64_t unread; /* bytes of records that were cut off or could not be found */
	bool is_damaged; /* the records stopped making sense, rather than ran out */

	uint64_t payload; /* bytes to pass over before the next record */
	struct ZSTD_DCtx_s *decompressor;
	struct buffer packed, plain;
	size_t packed_used, plain_used;
	bool may_unpack; /* the decompressor may have more to give */
};

void perfdata_stream_deinit(struct perfdata_stream *stream);
/* The record lasts until the next call. */
enum input_status perfdata_stream_next(struct perfdata_stream *stream,
				       struct perfdata_record *record, struct error *err);
/* Takes a record off the front of `bytes`. Its `whole` has failed if it is not all there. */
struct perfdata_record perfdata_record_take(struct cursor *bytes);

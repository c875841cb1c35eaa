/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A chunk as the payload of a block: its tables, column by column, in one zstd frame. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/buffer.h"
#include "profile/chunk.h"

/* Scratch space for either direction. Starts as `{ 0 }`. */
struct codec {
	struct ZSTD_CCtx_s *compressor;
	struct ZSTD_DCtx_s *decompressor;
	struct buffer plain;  /* the payload last encoded or decoded, without compression */
	struct buffer packed; /* the payload last encoded */
	struct buffer columns;
	VEC(size_t) breaks; /* places in `plain` where the kind of data changes */
};

void codec_deinit(struct codec *codec);

/* Compresses `plain`, of which `code_bytes` are machine code, into `packed`. */
void codec_pack(struct codec *codec, size_t code_bytes);
/* Decompresses a payload into `plain`. */
bool codec_unpack(struct codec *codec, const void *payload, size_t size, struct error *err);

/* Moves rows from the front of `rest` to `piece`, without a copy, and says whether any are left. */
bool codec_cut_piece(struct chunk *rest, struct chunk *piece);
/* Leaves the payload in `packed`. The chunk must be within FORMAT_ROWS_LIMIT. */
void codec_encode(struct codec *codec, const struct chunk *chunk);
/* Tables and fields that this version does not know are skipped, and absent ones are zeros. */
struct chunk *codec_decode(struct codec *codec, uint32_t segment, const void *payload, size_t size,
			   struct error *err);
/* What the chunk last encoded or decoded counts towards the limit on expansion. */
size_t codec_expanded(const struct codec *codec, const struct chunk *chunk);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where each segment lies in a recording, so that a stretch of time is read without the rest. */
#pragma once

#include "base/input.h"
#include "base/map.h"
#include "recording/codec.h"

struct index_entry {
	uint64_t segment;
	uint64_t start, end; /* times */
	uint64_t samples;
	uint64_t from, to; /* the position of its first block, and the one after its last */
};

/* Starts as `{ 0 }`. */
struct index {
	VEC(struct index_entry) entries;
	struct map places; /* a segment's place in `entries`, plus 1 */
};

void index_deinit(struct index *index);
/* Notes that the chunk was written between two positions. */
void index_add(struct index *index, const struct chunk *chunk, uint64_t from, uint64_t to);
/* Leaves the payload in codec->packed. False if it would be past the limit of a block. */
bool index_encode(const struct index *index, struct codec *codec);
/* Reads it from the end of a file. Leaves it empty unless it is there and intact. */
void index_load(struct index *index, struct codec *codec, const struct input *input);
/*
 * Keeps only the segments that a query of these times may need. The times may count from the
 * start of the run or from that of the first segment.
 */
void index_narrow(struct index *index, uint64_t from, uint64_t to);

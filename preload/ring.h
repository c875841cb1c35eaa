/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes one record into one of the shared rings. */
#pragma once

#include "preload/abi.h"
#include "preload/base.h"

/* Set `shared`, and zero the rest. Positions and sizes are in words. */
struct writer {
	struct preload_shared *shared;
	unsigned ring, next_ring;
	uint64_t start, at, end; /* of the record, of its next word, and of the room */
	bool overflowed;
	uint32_t drains, idle_waits, waits; /* for giving up on the reader */
};

/*
 * Takes a ring before `ring_limit` that has room for so many words; or returns false. After a
 * writer_cancel() it takes a later one. It waits only where the interval is 1.
 */
bool writer_begin(struct writer *writer, uint64_t words, unsigned ring_limit);
/* Puts the header, of `size` bytes, in the room that was skipped for it, and publishes the record.
 */
void writer_commit(struct writer *writer, struct preload_record *header, size_t size);
void writer_cancel(struct writer *writer);

static inline uint64_t *writer_word(const struct writer *writer, uint64_t position)
{
	return &writer->shared->words[writer->ring][position % PRELOAD_RING_WORDS];
}

/* Whether so many more fit. If not, the record has overflowed. */
static inline bool writer_has_room(struct writer *writer, uint64_t words)
{
	writer->overflowed |= words > writer->end - writer->at;
	return !writer->overflowed;
}

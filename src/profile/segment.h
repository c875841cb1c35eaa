/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A segment: a stretch of a run with all the definitions that it uses, so that it needs no other.
 * Every reference in it is in range, and every chain of parents or callers ends.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "profile/chunk.h"

/* Where a segment's large tables are while they are not in memory: see recording/swap.h. */
struct swapped {
	struct swap *file; /* NULL if they are in memory for good */
	uint64_t from, to;
	unsigned pins;
	size_t code_bytes; /* how many it had before repeated code was dropped */
	/* The text that the other tables refer to, and by text_id its place there plus 1. */
	struct buffer text;
	struct map text_places;
};

struct segment {
	uint32_t number;
	uint64_t start, end;
	uint64_t revision;	 /* rises with each chunk */
	uint64_t names_revision; /* rises when a frame, thread or process is replaced */
	union tables rows;
	struct swapped swapped;
	size_t mapped_bytes; /* of its samples, if they are in a file: see recording/sample_file.h
			      */

	/* Whatever query/ has worked out from the rows; freed with the segment. */
	void *cache;
	void (*cache_destroy)(void *cache);
	size_t cache_size; /* bytes, counted against the profile's budget */
};

struct segment *segment_create(uint32_t number);
void segment_destroy(struct segment *segment);
/* Its bytes in memory, with its cache. */
size_t segment_size(const struct segment *segment);
/* Copies samples that are mapped from a file back into memory. */
void segment_unmap_samples(struct segment *segment);
/* For swap_in(). */
void segment_forget_swap(struct segment *segment);
/*
 * Checks the chunk and copies it in, or changes nothing. Rows that it refers to and that never
 * came are made up as zeros, and their bytes taken from `*gap_allowance`; too many is an error.
 */
bool segment_add(struct segment *segment, const struct chunk *chunk, size_t *gap_allowance,
		 struct error *err);
/* The whole segment as one new chunk. */
struct chunk *segment_to_chunk(const struct segment *segment);

/* Whether the thread's process had ended by then. */
static inline bool segment_process_ended(const struct segment *segment, uint32_t thread,
					 uint64_t time)
{
	uint64_t end = segment->rows.processes.at[segment->rows.threads.at[thread].process].end;

	return end && end <= time;
}

/* Valid until the next chunk is added. */
static inline const char *segment_text(const struct segment *segment, text_id text)
{
	uint64_t place = map_get(&segment->swapped.text_places, text);

	return place ? segment->swapped.text.at + place - 1 : segment->rows.text.at + text;
}

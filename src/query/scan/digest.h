// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A digest: a segment's samples in blocks, with the equal samples of each block merged. A long run
 * repeats itself, so a query reads far fewer rows.
 */
#pragma once
#include "query/scan/paths.h"
#include "query/scan/slices.h"

struct digest_block {
	uint64_t first, last; /* the times of its samples, with the starts of its slices */
	uint32_t end;	      /* the index of the sample after it */
	uint32_t merged_end;  /* the same in `merged`, where it has none if too few were alike */
};

/* Starts as `{ 0 }`. */
struct digest {
	VEC(struct digest_block) blocks;
	/* The first of each kind, with the sum of their weights; and how many they were. */
	VEC(struct sample_row) merged;
	VEC(uint32_t) counts;
};

enum digest_key {
	DIGEST_THREAD = 1 << 0, /* and its mode */
	DIGEST_CPU = 1 << 1,
	DIGEST_LEAF = 1 << 2, /* a path's last site, in place of all of it */
	DIGEST_KEY_SETS = 1 << 3
};

/* Samples that differ in event or kind of wait are never merged. */
struct digest_rule {
	const uint32_t *path_of; /* nor in path, unless this is NULL */
	const struct path *paths;
	unsigned keys; /* nor in these */
};

/* Adds blocks for new samples. A few may be left over, unless the segment `is_over`. */
void digest_update(struct digest *digest, const struct segment *segment, struct digest_rule rule,
		   bool is_over);
void digest_deinit(struct digest *digest);
size_t digest_size(const struct digest *digest);

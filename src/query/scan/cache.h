/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What queries keep beside each segment, so that a refresh looks only at what is new. */
#pragma once

#include "profile/profile.h"
#include "query/scan/digest.h"
#include "query/scan/paths.h"

struct cache {
	uint64_t first, last; /* the times of its samples, with the starts of its slices */
	uint64_t events;      /* a bit for each that has samples */
	VEC(uint8_t) end_of;  /* by stack id: enum stack_end */

	struct call_spans *call_spans; /* a list, in the newest segment's cache only */
	struct tails tails;	       /* worked out on demand, and never shed */

	size_t counted; /* the samples that all this covers */
	/* By `by_line`. All the segments of a profile hold the same paths. */
	struct shared_paths *shared[2];
	struct path_map maps[2];
	/* By `by_line`, or last for those without paths; then by their keys. */
	struct digest digests[3][DIGEST_KEY_SETS];
};

/* Brought up to date. */
struct cache *cache_of(const struct segment *segment);
/* For a segment that is swapped out: frees all but the times and events of its samples. */
void cache_shed(const struct segment *segment);
/* Forgets these paths, and every place in them. Their sites stay. */
void cache_clear_paths(const struct profile *profile, struct paths *paths);
/* The paths of the profile, or NULL if it has no segment. They last until it changes. */
struct paths *cache_paths(const struct profile *profile, bool by_line);

static inline const struct function_names *cache_names(const struct profile *profile)
{
	const struct paths *paths = cache_paths(profile, false);

	return paths ? &paths->names : NULL;
}

/* Each stack's place in paths that cache_paths() gave. */
const uint32_t *cache_path_of(const struct segment *segment, struct paths *paths);
/* Brought up to date; with `paths`, after cache_path_of(). */
const struct digest *cache_digest(const struct segment *segment, const struct paths *paths,
				  unsigned keys, bool is_over);
/* The segment's part of the interval with this slice_key(), if that is open at its end. */
const struct tail *cache_tail(const struct segment *segment, uint64_t key);
/* Charges the caches' memory to the profile's budget. */
void cache_account(const struct profile *profile);

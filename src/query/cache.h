/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What queries keep beside each segment, so that a refresh looks only at what is new. */
#pragma once

#include "profile/profile.h"
#include "query/paths.h"

struct event_totals {
	uint64_t samples, weight;
	uint64_t ends[STACK_END_COUNT]; /* samples */
};

struct cache {
	uint64_t first, last; /* the times of its samples, with the starts of its waits */
	uint64_t events;      /* a bit for each that has samples */
	VEC(struct event_totals) totals; /* by event */
	VEC(uint8_t) end_of;		 /* by stack id: enum stack_end */

	size_t counted; /* the samples that all this covers */
	/* By `by_line`. All the segments of a profile hold the same paths. */
	struct shared_paths *shared[2];
	struct path_map maps[2];
};

/* Brought up to date. */
struct cache *cache_of(const struct segment *segment);
/* The paths of the profile, or NULL if it has no segment. They last until it changes. */
struct paths *cache_paths(const struct profile *profile, bool by_line);
/* Each stack's place in paths that cache_paths() gave. */
const uint32_t *cache_path_of(const struct segment *segment, struct paths *paths);
/* Charges the caches' memory to the profile's budget. */
void cache_account(const struct profile *profile);

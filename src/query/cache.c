// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/cache.h"

struct shared_paths {
	unsigned holders;
	uint32_t born; /* the number of the newest segment when it was made */
	struct paths paths;
};

static void cache_drop_paths(struct cache *cache, bool by_line)
{
	struct shared_paths *shared = cache->shared[by_line];

	if (shared && !--shared->holders) {
		paths_deinit(&shared->paths);
		free(shared);
	}
	cache->shared[by_line] = NULL;
	path_map_deinit(&cache->maps[by_line]);
}

static void cache_destroy(void *pointer)
{
	struct cache *cache = pointer;

	cache_drop_paths(cache, false);
	cache_drop_paths(cache, true);
	vec_free(&cache->totals);
	vec_free(&cache->end_of);
	free(cache);
}

static void cache_add_stacks(struct cache *cache, const struct segment *segment)
{
	size_t count = segment->rows.stacks.count;

	vec_reserve(&cache->end_of, count);

	uint8_t *end_of = cache->end_of.at;

	for (size_t id = cache->end_of.count; id < count; id++) {
		if (id >= STACK_ROOTS)
			end_of[id] = end_of[segment->rows.stacks.at[id].parent];
		else
			end_of[id] = id < STACK_END_COUNT ? (uint8_t)id : STACK_END_DAMAGED;
	}
	cache->end_of.count = count;
}

static void cache_add_sample(struct cache *cache, const struct sample_row *sample)
{
	if (sample->event >= cache->totals.count)
		vec_extend(&cache->totals, sample->event + 1 - cache->totals.count);

	struct event_totals *totals = &cache->totals.at[sample->event];

	totals->samples++;
	totals->weight += sample->weight;
	totals->ends[cache->end_of.at[sample->stack]]++;
	cache->events |= (uint64_t)1 << sample->event;
	cache->first = MIN(cache->first, sub_or_zero(sample->time, sample->wait ? sample->weight : 0));
	cache->last = MAX(cache->last, sample->time);
}

struct cache *cache_of(const struct segment *segment)
{
	/* The cache is no part of what the segment says. */
	struct segment *owner = (struct segment *)segment;
	struct cache *cache = owner->cache;

	if (!cache) {
		owner->cache = cache = mem_new(struct cache);
		owner->cache_destroy = cache_destroy;
		cache->first = UINT64_MAX;
	}
	cache_add_stacks(cache, segment);
	for (; cache->counted < segment->rows.samples.count; cache->counted++)
		cache_add_sample(cache, &segment->rows.samples.at[cache->counted]);
	return cache;
}

static struct shared_paths *cache_find_paths(const struct profile *profile, bool by_line)
{
	for (size_t i = profile->segments.count; i--;) {
		const struct cache *cache = profile->segments.at[i]->cache;

		if (cache && cache->shared[by_line])
			return cache->shared[by_line];
	}
	return NULL;
}

static void cache_hold_paths(struct cache *cache, struct shared_paths *shared)
{
	if (cache->shared[shared->paths.by_line])
		return;
	cache->shared[shared->paths.by_line] = shared;
	shared->holders++;
}

struct paths *cache_paths(const struct profile *profile, bool by_line)
{
	if (!profile->segments.count)
		return NULL;

	const struct segment *newest = profile->segments.at[profile->segments.count - 1];
	struct shared_paths *shared = cache_find_paths(profile, by_line);

	/* Paths only grow. Starting again once a whole history is evicted bounds them by two. */
	if (shared && shared->born < profile->evicted_below) {
		vec_for_each(segment, &profile->segments)
			if ((*segment)->cache)
				cache_drop_paths((*segment)->cache, by_line);
		shared = NULL;
	}
	if (!shared) {
		shared = mem_new(struct shared_paths);
		shared->born = newest->number;
		paths_init(&shared->paths, by_line);
	}
	cache_hold_paths(cache_of(newest), shared);
	return &shared->paths;
}

const uint32_t *cache_path_of(const struct segment *segment, struct paths *paths)
{
	struct cache *cache = cache_of(segment);
	struct path_map *map = &cache->maps[paths->by_line];

	cache_hold_paths(cache, CONTAINER_OF(paths, struct shared_paths, paths));
	path_map_update(map, paths, segment);
	return map->path_of.at;
}

void cache_account(const struct profile *profile)
{
	bool charged[2] = { false, false };

	/* The newest holder pays for the paths: evicting an older one would not free them. */
	for (size_t i = profile->segments.count; i--;) {
		struct segment *segment = profile->segments.at[i];
		const struct cache *cache = segment->cache;

		if (!cache)
			continue;
		segment->cache_size = sizeof(*cache) + cache->end_of.capacity +
				      cache->totals.capacity * sizeof(struct event_totals);
		for (size_t by_line = 0; by_line < 2; by_line++) {
			segment->cache_size += path_map_size(&cache->maps[by_line]);
			if (cache->shared[by_line] && !charged[by_line]) {
				segment->cache_size += paths_size(&cache->shared[by_line]->paths);
				charged[by_line] = true;
			}
		}
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps what queries have worked out for each segment. */
#include "query/scan/cache.h"

#include "query/scan/budget.h"
#include "query/scan/call_spans.h"
#include "query/tree/tree.h"
#include "recording/swap.h"

struct shared_paths {
	unsigned holders;
	uint32_t born; /* the number of the newest segment when it was made */
	struct paths paths;
};

enum {
	NO_PATHS = 2
};

static void cache_drop_digests(struct cache *cache, size_t kind)
{
	for (size_t keys = 0; keys < DIGEST_KEY_SETS; keys++)
		digest_deinit(&cache->digests[kind][keys]);
}

static void cache_drop_map(struct cache *cache, bool by_line)
{
	path_map_deinit(&cache->maps[by_line]);
	cache_drop_digests(cache, by_line);
}

static void cache_drop_paths(struct cache *cache, bool by_line)
{
	struct shared_paths *shared = cache->shared[by_line];

	if (shared && !--shared->holders) {
		paths_deinit(&shared->paths);
		free(shared);
	}
	cache->shared[by_line] = NULL;
	cache_drop_map(cache, by_line);
}

static void cache_destroy(void *pointer)
{
	struct cache *cache = pointer;

	cache_drop_paths(cache, false);
	cache_drop_paths(cache, true);
	cache_drop_digests(cache, NO_PATHS);
	vec_free(&cache->end_of);
	call_spans_drop_list(&cache->call_spans);
	tails_deinit(&cache->tails);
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

static void cache_add_samples(struct cache *cache, const struct segment *segment)
{
	uint64_t first = cache->first, last = cache->last, events = cache->events;
	uint64_t slices = cache->counted < segment->rows.samples.count ? slices_events(segment) : 0;

	for (size_t i = cache->counted; i < segment->rows.samples.count; i++) {
		const struct sample_row *sample = &segment->rows.samples.at[i];

		events |= (uint64_t)1 << sample->event;
		first = MIN(first, sample_start(sample, slices));
		last = MAX(last, sample->time);
	}
	cache->first = first;
	cache->last = last;
	cache->events = events;
	cache->counted = segment->rows.samples.count;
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
	if (swap_is_out(segment))
		return cache;
	cache_add_stacks(cache, segment);
	cache_add_samples(cache, segment);
	return cache;
}

void cache_shed(const struct segment *segment)
{
	struct cache *cache = segment->cache;

	cache_drop_map(cache, false);
	cache_drop_map(cache, true);
	cache_drop_digests(cache, NO_PATHS);
	vec_free(&cache->end_of);
	((struct segment *)segment)->cache_size = sizeof(*cache) + tails_size(&cache->tails);
}

void cache_clear_paths(const struct profile *profile, struct paths *paths)
{
	vec_for_each(segment, &profile->segments)
		if ((*segment)->cache)
			cache_drop_map((*segment)->cache, paths->by_line);
	paths_clear_nodes(paths);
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

	/* Paths only grow. Rebuild them once all the segments that they began with are evicted. */
	if (shared && (shared->born < profile->evicted_below ||
		       function_names_update(&shared->paths.names, profile))) {
		vec_for_each(segment, &profile->segments)
			if ((*segment)->cache)
				cache_drop_paths((*segment)->cache, by_line);
		shared = NULL;
	}
	if (!shared) {
		shared = mem_new(struct shared_paths);
		shared->born = newest->number;
		paths_init(&shared->paths, by_line);
		function_names_update(&shared->paths.names, profile);
		shared->paths.most_merged = budget_paths(profile);
	}
	cache_hold_paths(cache_of(newest), shared);
	return &shared->paths;
}

const uint32_t *cache_path_of(const struct segment *segment, struct paths *paths)
{
	struct cache *cache = cache_of(segment);
	struct path_map *map = &cache->maps[paths->by_line];

	cache_hold_paths(cache, CONTAINER_OF(paths, struct shared_paths, paths));
	if (path_map_update(map, paths, segment))
		cache_drop_digests(cache, paths->by_line);
	return map->path_of.at;
}

const struct digest *cache_digest(const struct segment *segment, const struct paths *paths,
				  unsigned keys, bool is_over)
{
	struct cache *cache = cache_of(segment);
	struct digest *digest = &cache->digests[paths ? paths->by_line : NO_PATHS][keys];
	struct digest_rule rule = { .keys = keys };

	if (paths) {
		rule.path_of = cache->maps[paths->by_line].path_of.at;
		rule.paths = paths->nodes.at;
	}
	digest_update(digest, segment, rule, is_over);
	return digest;
}

const struct tail *cache_tail(const struct segment *segment, uint64_t key)
{
	struct cache *cache = cache_of(segment);

	if (cache->tails.counted < cache->counted) {
		swap_pin(segment);
		tails_update(&cache->tails, segment);
		swap_unpin(segment);
	}
	return map_get_pointer(&cache->tails.by_key, key);
}

/* A screen holds a tree of the paths, and a second while it makes the next. */
static size_t cache_paths_cost(const struct profile *profile, const struct paths *paths)
{
	/* With a target, paths and trees have bounds of their own. */
	if (profile->memory_target)
		return 0;
	return paths_size(paths) + 2 * (paths->nodes.count * sizeof(struct tree_node) +
					paths->sites.count * sizeof(struct tree_label));
}

void cache_account(const struct profile *profile)
{
	bool charged[2] = { false, false };

	/* The newest holder pays for the paths: evicting an older one would not free them. */
	for (size_t i = profile->segments.count; i--;) {
		struct segment *segment = profile->segments.at[i];
		struct cache *cache = segment->cache;

		if (!cache)
			continue;
		if (i + 1 < profile->segments.count)
			call_spans_drop_list(&cache->call_spans);
		segment->cache_size =
			sizeof(*cache) + cache->end_of.capacity + tails_size(&cache->tails);
		segment->cache_size += call_spans_list_size(cache->call_spans);
		for (size_t kind = 0; kind <= NO_PATHS; kind++)
			for (size_t keys = 0; keys < DIGEST_KEY_SETS; keys++)
				segment->cache_size += digest_size(&cache->digests[kind][keys]);
		for (size_t by_line = 0; by_line < 2; by_line++) {
			segment->cache_size += path_map_size(&cache->maps[by_line]);
			if (cache->shared[by_line] && !charged[by_line]) {
				segment->cache_size +=
					cache_paths_cost(profile, &cache->shared[by_line]->paths);
				charged[by_line] = true;
			}
		}
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash table from any 64-bit key to a number or pointer that is not 0. Starts as `{ 0 }`. */
#pragma once

#include "base/macros.h"

struct map_slot {
	uint64_t key;
	union {
		uint64_t value; /* 0 in an empty slot */
		void *pointer;
	};
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

void map_deinit(struct map *map);
void map_put(struct map *map, uint64_t key, uint64_t value);
/* Returns the value that the key had, or 0. Not allowed inside map_for_each. */
uint64_t map_remove(struct map *map, uint64_t key);

/* Mixes two numbers into one key, where a chance collision in 2^64 does no harm. */
static inline uint64_t map_mix(uint64_t a, uint64_t b)
{
	uint64_t x = (a ^ a >> 32) * 0xd6e8feb86659fd93 + 0x9e3779b97f4a7c15;

	x = (x ^ x >> 32) * 0xd6e8feb86659fd93 + b;
	x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
	return x ^ x >> 32;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return ((key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it would go. The map must have slots. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* 0 for an absent key. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_find(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_find(map, key)->pointer : NULL;
}

static inline void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

/* For map_for_each: the first used slot from `index` on, or NULL. */
struct map_slot *map_next(const struct map *map, size_t index);

#define map_for_each(slot, map)                                   \
	for (struct map_slot * (slot) = map_next(map, 0); (slot); \
	     (slot) = map_next(map, (size_t)((slot) - (map)->slots) + 1))

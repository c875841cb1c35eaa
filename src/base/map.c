// SPDX-License-Identifier: GPL-2.0-or-later
/* A hash table with linear probing. */
#include "base/map.h"

#include "base/mem.h"

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_slot *map_next(const struct map *map, size_t index)
{
	for (; index < map->capacity; index++)
		if (map->slots[index].value)
			return &map->slots[index];
	return NULL;
}

static void map_grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = mem_alloc_dense(map->capacity, sizeof(*map->slots));
	map_for_each(slot, &old)
		*map_find(map, slot->key) = *slot;
	free(old.slots);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (!value) {
		map_remove(map, key);
		return;
	}
	if (map->count >= map->capacity / 8 * 5)
		map_grow(map);

	struct map_slot *slot = map_find(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){ .key = key, .value = value };
}

uint64_t map_remove(struct map *map, uint64_t key)
{
	uint64_t value = map_get(map, key);

	if (!value)
		return 0;

	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(map_find(map, key) - map->slots);

	/* Move up each later entry of the cluster whose search would now stop at the hole. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
	return value;
}

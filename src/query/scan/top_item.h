// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the heaviest item in each of many sets, such as the top process of each CPU. */
#pragma once

#include "base/map.h"

/* Adds weight to an item. Returns whether it now exceeds `*best`, its set's greatest so far. */
static inline bool top_item_add(struct map *weights, uint64_t set, uint64_t item, uint64_t weight,
				uint64_t *best)
{
	uint64_t key = map_mix(set, item), total = map_get(weights, key) + weight;

	if (total)
		map_put(weights, key, total);
	if (total <= *best)
		return false;
	*best = total;
	return true;
}

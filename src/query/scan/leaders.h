// SPDX-License-Identifier: GPL-2.0-or-later
/* The heaviest item within each of many sets: the top function of each CPU, say. Starts as `{ 0 }`.
 */
#pragma once

#include "base/map.h"

/* Adds weight to an item. Returns whether it now leads its set, whose record is in `*best`. */
static inline bool leaders_add(struct map *weights, uint64_t set, uint64_t item, uint64_t weight,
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One thread's cache of unwind rules. A large program has tens of thousands of addresses with
 * rules, but few ways to save registers. So an address has only its frame's size and a shared
 * `shape`.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "symbols/arch/arch.h"

enum {
	RULE_CACHE_BITS = 14,
	/* A fixed number of loads costs less than a branch that is mispredicted in every frame. */
	SHAPE_USUAL_SAVES = 7,
};

struct shape {
	/* For plain.c. Offsets are from the CFA, in bytes. */
	bool is_plain; /* unwind information gives the CFA as a register plus an offset */
	uint8_t save_count;
	uint8_t numbers[RULE_SLOTS];
	int16_t offsets[RULE_SLOTS]; /* padded with the return address up to SHAPE_USUAL_SAVES */
	int16_t return_offset, lowest, highest;

	struct rule rule; /* but for its cfa_offset */
};

struct cached_rule {
	uint64_t key;
	int32_t cfa_offset;
	uint32_t shape;
};

struct rule_cache {
	const struct architecture *arch;
	struct cached_rule (*sets)[2]; /* the newer one first */
	void *memory;
	VEC(struct shape) shapes;
	struct map shape_index; /* by a hash of the rule: an index in `shapes` */
};

void rule_cache_init(struct rule_cache *cache, const struct architecture *arch);
void rule_cache_deinit(struct rule_cache *cache);
/* The result, and pointers to shapes, last until the next call. */
const struct cached_rule *rule_cache_add(struct rule_cache *cache, uint64_t key, struct rule rule);

static inline uint64_t rule_cache_base(uint64_t module_serial)
{
	return map_mix(module_serial, 0);
}

/* Of an offset in the module that has this base. */
static inline uint64_t rule_cache_key(uint64_t base, uint64_t offset, bool after_call)
{
	return base + 2 * offset + after_call;
}

static inline struct cached_rule *rule_cache_set(const struct rule_cache *cache, uint64_t key)
{
	return cache->sets[key * 0x9e3779b97f4a7c15 >> (64 - RULE_CACHE_BITS)];
}

/* Or NULL. */
static inline const struct cached_rule *rule_cache_find(const struct rule_cache *cache,
							uint64_t key)
{
	const struct cached_rule *cached = rule_cache_set(cache, key);

	cached += cached->key != key;
	return cached->key == key ? cached : NULL;
}

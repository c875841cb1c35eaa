// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/rule_cache.h"

#define SETS_SIZE (sizeof(struct cached_rule[2]) << RULE_CACHE_BITS)

enum {
	CACHE_LINE = 64,
	SHAPES_MAX = 8192,
};

void rule_cache_init(struct rule_cache *cache, const struct architecture *arch)
{
	char *memory = mem_alloc(SETS_SIZE + CACHE_LINE, 1);

	*cache = (struct rule_cache){ .arch = arch,
				      .sets = (void *)(memory + -(uintptr_t)memory % CACHE_LINE),
				      .memory = memory };
	vec_extend(&cache->shapes, 1); /* that of an empty entry */
}

void rule_cache_deinit(struct rule_cache *cache)
{
	free(cache->memory);
	vec_free(&cache->shapes);
	map_deinit(&cache->shape_index);
}

static uint64_t shape_hash(const struct rule *rule)
{
	uint64_t hash = (uint64_t)rule->saved << 32 | (uint32_t)rule->kind << 24 |
			(uint32_t)rule->cfa_register << 16 | (uint32_t)rule->pushes << 8 |
			rule->inferred << 3 | rule->no_frame_pointer << 2 | rule->by_return << 1 |
			rule->cfa_is_loaded;

	hash = map_mix(hash, rule->kind == RULE_PROGRAM ? (uintptr_t)rule->program
							: (uint32_t)rule->cfa_load_offset);
	for (int i = 0; i < __builtin_popcount(rule->saved); i++)
		hash = map_mix(hash, (uint16_t)rule->slots[i]);
	return hash;
}

static struct shape shape_make(const struct architecture *arch, const struct rule *rule)
{
	struct shape shape = { .rule = *rule, .lowest = INT16_MAX, .highest = INT16_MIN };
	size_t count = 0;

	if (!arch || rule->kind != RULE_OFFSETS || rule->inferred || rule->by_return ||
	    rule->cfa_is_loaded || !(rule->saved >> arch->return_address & 1))
		return shape;
	for (uint32_t left = rule->saved; left; left &= left - 1, count++) {
		int16_t offset;

		if (__builtin_mul_overflow(rule->slots[count], 8, &offset))
			return shape;
		shape.numbers[count] = (uint8_t)__builtin_ctz(left);
		shape.offsets[count] = offset;
		shape.lowest = MIN(shape.lowest, offset);
		shape.highest = MAX(shape.highest, offset);
		if (shape.numbers[count] == arch->return_address)
			shape.return_offset = offset;
	}
	for (; count < SHAPE_USUAL_SAVES; count++) {
		shape.numbers[count] = arch->return_address;
		shape.offsets[count] = shape.return_offset;
	}
	shape.save_count = (uint8_t)count;
	shape.is_plain = true;
	return shape;
}

static uint32_t rule_cache_shape(struct rule_cache *cache, const struct rule *rule)
{
	uint64_t hash = shape_hash(rule), known = map_get(&cache->shape_index, hash);

	if (known)
		return (uint32_t)known;
	if (cache->shapes.count == SHAPES_MAX) {
		memset(cache->sets, 0, SETS_SIZE);
		cache->shapes.count = 1;
		map_deinit(&cache->shape_index);
	}
	map_put(&cache->shape_index, hash, cache->shapes.count);
	vec_push(&cache->shapes, shape_make(cache->arch, rule));
	return (uint32_t)cache->shapes.count - 1;
}

const struct cached_rule *rule_cache_add(struct rule_cache *cache, uint64_t key, struct rule rule)
{
	struct cached_rule *set = rule_cache_set(cache, key);
	struct cached_rule cached = { key, rule.cfa_offset, rule_cache_shape(cache, &rule) };

	set[1] = set[0];
	set[0] = cached;
	return set;
}

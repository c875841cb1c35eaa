// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges the samples of a block that a query cannot distinguish. */
#include "query/scan/digest.h"

/*
 * A block that a window or a step of a trend cuts through is read sample by sample. Paths repeat
 * less often than threads, so they need longer blocks to gain anything; and leaves are counted on
 * each of many CPUs.
 */
enum {
	BLOCK_OF_LEAVES = 1 << 17,
	BLOCK_OF_PATHS = 1 << 15,
	BLOCK_OF_THREADS = 1 << 12,
	BLOCK_LEAST = 1 << 11,
	LEAST_GAIN = 3, /* samples for each merged one */
};

struct kinds {
	uint16_t slots[BLOCK_OF_LEAVES]; /* a place in `keys`, plus 1 */
	uint64_t keys[BLOCK_OF_LEAVES / LEAST_GAIN + 1];
};

_Static_assert(EVENTS_MAX <= 1 << 6 && WAIT_COUNT <= 1 << 3,
	       "they share a key with path and thread");

_Static_assert(BLOCK_OF_LEAVES / LEAST_GAIN < UINT16_MAX, "a slot holds a place");

static size_t digest_block_size(struct digest_rule rule)
{
	if (rule.keys & DIGEST_LEAF)
		return BLOCK_OF_LEAVES;
	return rule.path_of ? BLOCK_OF_PATHS : BLOCK_OF_THREADS;
}

static inline uint64_t digest_key(const struct sample_row *sample, struct digest_rule rule)
{
	uint64_t path = rule.path_of ? rule.path_of[sample->stack] : 0;
	uint64_t code = rule.keys & DIGEST_LEAF ? rule.paths[path].site : path;
	uint64_t thread = rule.keys & DIGEST_THREAD ? sample->thread : 0;
	uint64_t key = code << 32 | thread << 9 | (uint64_t)sample->event << 3 | sample->wait;
	uint64_t mode = rule.keys & DIGEST_THREAD
				? sample->mode << 1 | !!(sample->flags & SAMPLE_HOLDS_GIL)
				: 0;
	uint64_t cpu = rule.keys & DIGEST_CPU ? sample->cpu : 0;

	return rule.keys & (DIGEST_THREAD | DIGEST_CPU) ? map_mix(key, cpu << 8 | mode) : key;
}

/* Merges them into the digest's spare room. Returns how many that makes, or 0 for too many. */
static size_t digest_merge(struct digest *digest, struct kinds *kinds,
			   const struct sample_row *samples, size_t count, struct digest_rule rule)
{
	size_t most = count / LEAST_GAIN, used = 0;
	size_t mask = digest_block_size(rule) - 1;

	vec_reserve(&digest->merged, digest->merged.count + most);
	vec_reserve(&digest->counts, digest->merged.count + most);
	memset(kinds->slots, 0, (mask + 1) * sizeof(*kinds->slots));

	struct sample_row *merged = digest->merged.at + digest->merged.count;
	uint32_t *counts = digest->counts.at + digest->merged.count;

	for (const struct sample_row *sample = samples; sample < samples + count; sample++) {
		uint64_t key = digest_key(sample, rule);
		size_t slot = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 40 & mask, place;

		while ((place = kinds->slots[slot]) && kinds->keys[place - 1] != key)
			slot = (slot + 1) & mask;
		if (place) {
			merged[place - 1].weight += sample->weight;
			counts[place - 1]++;
			continue;
		}
		if (used == most)
			return 0;
		kinds->keys[used] = key;
		merged[used] = *sample;
		counts[used] = 1;
		kinds->slots[slot] = (uint16_t)++used;
	}
	return used;
}

static void digest_add_block(struct digest *digest, struct kinds *kinds,
			     const struct segment *segment, size_t start, size_t end,
			     struct digest_rule rule)
{
	const struct sample_row *samples = segment->rows.samples.at;
	struct digest_block block = { .first = UINT64_MAX, .end = (uint32_t)end };
	uint64_t slices = slices_events(segment);

	for (size_t i = start; i < end; i++) {
		block.first = MIN(block.first, sample_start(&samples[i], slices));
		block.last = MAX(block.last, samples[i].time);
	}
	digest->merged.count += digest_merge(digest, kinds, samples + start, end - start, rule);
	block.merged_end = (uint32_t)(digest->counts.count = digest->merged.count);
	vec_push(&digest->blocks, block);
}

void digest_update(struct digest *digest, const struct segment *segment, struct digest_rule rule,
		   bool is_over)
{
	size_t done = digest->blocks.count ? digest->blocks.at[digest->blocks.count - 1].end : 0;
	size_t count = segment->rows.samples.count, least = is_over ? 1 : BLOCK_LEAST;

	if (count - done < least)
		return;

	AUTO_FREE struct kinds *kinds = mem_resize(NULL, 1, sizeof(*kinds));

	for (size_t end; count - done >= least; done = end) {
		end = MIN(count, done + digest_block_size(rule));
		digest_add_block(digest, kinds, segment, done, end, rule);
	}
	digest->merged.capacity = digest->counts.capacity = digest->merged.count + 1;
	digest->merged.at =
		mem_resize(digest->merged.at, digest->merged.capacity, sizeof(struct sample_row));
	digest->counts.at =
		mem_resize(digest->counts.at, digest->counts.capacity, sizeof(uint32_t));
}

void digest_deinit(struct digest *digest)
{
	vec_free(&digest->blocks);
	vec_free(&digest->merged);
	vec_free(&digest->counts);
}

size_t digest_size(const struct digest *digest)
{
	return digest->blocks.capacity * sizeof(struct digest_block) +
	       digest->merged.capacity * (sizeof(struct sample_row) + sizeof(uint32_t));
}

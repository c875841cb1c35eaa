/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stratified sampling of a stream of bytes: one byte is drawn at random from each `interval` bytes,
 * and a block weighs `interval` for each drawn byte that it holds.
 *
 * Every byte has the same chance, so the mean of a block's weight is its size, whatever pattern the
 * sizes follow. Exponential distances would do that too, but with them a run of 200 samples has a
 * standard error of 7%; here it is off by at most two samples.
 */
#pragma once

#include <stdint.h>

/* Starts as `{ 0 }`. */
struct draw {
	uint64_t left; /* the bytes before the next drawn one: less than two intervals */
	uint64_t rest; /* from that byte to the end of its interval; 0 before the first draw */
};

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return (uint64_t)((unsigned __int128)random_next(state) * limit >> 64);
}

/* The next block's weight, which is 0 if it is not sampled. Large blocks are exact. */
static inline uint64_t draw_block(struct draw *draw, uint64_t *random, uint64_t interval,
				  uint64_t size)
{
	uint64_t weight = 0;

	if (size >= 2 * interval)
		return size;
	while (draw->left < size) {
		uint64_t offset = random_below(random, interval);

		weight += draw->rest ? interval : 0;
		draw->left += draw->rest + offset;
		draw->rest = interval - offset;
	}
	draw->left -= size;
	return weight;
}

/* Keeps a sample that weighs less than the threshold by chance. The weight's mean stays the same.
 */
static inline uint64_t draw_again(uint64_t *random, uint64_t threshold, uint64_t weight)
{
	if (weight >= threshold)
		return weight;
	return random_below(random, threshold) < weight ? threshold : 0;
}

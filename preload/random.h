/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The random distances between samples. It uses no floating point, which a program may trap. */
#pragma once

#include <stdint.h>

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

/* -log2(x / 2^64), with 32 bits after the point. Each squaring gives one of them. */
static inline uint64_t random_negative_log2(uint64_t x)
{
	uint64_t zeros = (uint64_t)__builtin_clzll(x | 1), fraction = 0;

	x = (x | 1) << zeros;
	for (int i = 0; i < 32; i++) {
		x = (uint64_t)((unsigned __int128)x * x >> 64);
		fraction = fraction << 1 | x >> 63;
		x <<= 1 - (x >> 63);
	}
	return ((zeros + 1) << 32) - fraction;
}

/*
 * An exponential variate with that mean, rounded down: it is less than `size` with probability
 * 1 - exp(-size / interval). For an interval of 1 it is always 0.
 */
static inline uint64_t random_distance(uint64_t *state, uint64_t interval)
{
	const uint64_t ln2 = 0xb17217f8; /* with 32 bits after the point */

	if (interval == 1)
		return 0;
	return (uint64_t)((unsigned __int128)interval * ln2 *
				  random_negative_log2(random_next(state)) >>
			  64);
}

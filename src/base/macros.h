/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small expressions that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX and roundup, which evaluate an argument twice */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define UNUSED __attribute__((unused))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* A difference of two counters, which is 0 where the counter went back. */
static inline uint64_t sub_or_zero(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* value * numerator / denominator without overflow; saturates, and is 0 for a denominator of 0. */
static inline uint64_t mul_div(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	unsigned __int128 result =
		denominator ? (unsigned __int128)value * numerator / denominator : 0;

	return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}

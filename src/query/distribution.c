// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/distribution.h"

/* A bucket holds the values that agree in their highest bit and this many after it. */
enum {
	BUCKET_BITS = 7,
	BUCKETS = (65 - BUCKET_BITS) << BUCKET_BITS,
};

static size_t bucket_of(uint64_t value)
{
	unsigned shift = (unsigned)MAX(63 - __builtin_clzll(value | 1) - BUCKET_BITS, 0);

	return ((size_t)shift << BUCKET_BITS) + (value >> shift);
}

static uint64_t bucket_middle(size_t bucket)
{
	size_t shift = sub_or_zero(bucket >> BUCKET_BITS, 1);

	return ((uint64_t)(bucket - (shift << BUCKET_BITS)) << shift) + ((uint64_t)1 << shift >> 1);
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution->least = distribution->count++ ? MIN(distribution->least, value) : value;
	distribution->greatest = MAX(distribution->greatest, value);
	distribution->total += value;
	if (distribution->count <= DISTRIBUTION_EXACT_MAX) {
		vec_push(&distribution->values, value);
		return;
	}
	if (!distribution->buckets) {
		distribution->buckets = mem_alloc(BUCKETS, sizeof(*distribution->buckets));
		vec_for_each(old, &distribution->values)
			distribution->buckets[bucket_of(*old)]++;
		vec_free(&distribution->values);
	}
	distribution->buckets[bucket_of(value)]++;
}

static uint64_t percentile_rank(uint64_t count, uint32_t parts)
{
	return MIN(mul_div(count, parts, (uint64_t)100 * PERCENTILE_UNIT), count - 1);
}

static void values_swap(uint64_t *values, size_t i, size_t j)
{
	uint64_t value = values[i];

	values[i] = values[j];
	values[j] = value;
}

/* Quickselect. Equal values are common, so it partitions in three. */
uint64_t percentile_of(uint64_t *values, size_t count, uint32_t parts)
{
	size_t rank = percentile_rank(count, parts);

	for (size_t low = 0, high = count; high - low > 1;) {
		uint64_t pivot = values[low + map_mix(low, high) % (high - low)];
		size_t less = low, greater = high;

		for (size_t at = low; at < greater;) {
			if (values[at] < pivot)
				values_swap(values, at++, less++);
			else if (values[at] > pivot)
				values_swap(values, at, --greater);
			else
				at++;
		}
		if (rank < less)
			high = less;
		else if (rank >= greater)
			low = greater;
		else
			break;
	}
	return values[rank];
}

struct cell distribution_percentile(struct distribution *distribution, unsigned percent)
{
	uint32_t parts = percent * PERCENTILE_UNIT;
	size_t bucket = 0;

	if (!distribution->count)
		return (struct cell){ 0 };
	if (!distribution->buckets)
		return cell_count(
			percentile_of(distribution->values.at, distribution->count, parts));
	for (uint64_t rank = percentile_rank(distribution->count, parts);
	     rank >= distribution->buckets[bucket];)
		rank -= distribution->buckets[bucket++];
	return (struct cell){
		.count = CLAMP(bucket_middle(bucket), distribution->least, distribution->greatest),
		.set = true,
		.estimate = true,
	};
}

void distribution_deinit(struct distribution *distribution)
{
	vec_free(&distribution->values);
	free(distribution->buckets);
	distribution->buckets = NULL;
}

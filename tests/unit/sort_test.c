// SPDX-License-Identifier: GPL-2.0-or-later
/* The radix sort, against qsort(). */
#include "base/sort.h"
#include "base/vec.h"
#include "tests/unit/unit.h"

struct item {
	uint64_t key, place;
};

static int compare_items(const void *first, const void *second)
{
	const struct item *a = first, *b = second;

	return COMPARE(a->key, b->key) ?: COMPARE(a->place, b->place);
}

TEST(sorting_by_key_is_stable_for_any_bits)
{
	uint64_t seed = 1;

	for (size_t round = 0; round < 300; round++) {
		VEC(struct item) ours = { 0 }, theirs = { 0 };
		uint64_t mask = unit_random(&seed) >> round % 64 << unit_random(&seed) % 64;

		for (size_t i = 0; i < round; i++) {
			vec_push(&ours, (struct item){ unit_random(&seed) & mask, i });
			vec_push(&theirs, ours.at[i]);
		}
		vec_sort_by_key(&ours);
		vec_sort(&theirs, compare_items);
		ck_assert(!round || !memcmp(ours.at, theirs.at, round * sizeof(*ours.at)));
		vec_free(&ours);
		vec_free(&theirs);
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* A radix sort that starts from the lowest digit, and skips the bits in which all keys agree. */
#include "base/sort.h"

#include <string.h>

#include "base/mem.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
};

struct item {
	uint64_t key, rest;
};

static void sort_by_digit(const struct item *from, struct item *to, size_t count, int shift)
{
	size_t places[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(void *items, size_t count)
{
	struct item *from = items;
	uint64_t differing = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing |= from[i - 1].key ^ from[i].key;
		is_sorted &= from[i - 1].key <= from[i].key;
	}
	if (is_sorted)
		return;

	AUTO_FREE struct item *spare = mem_resize(NULL, count, sizeof(*spare));

	while (differing) {
		struct item *to = from == spare ? items : spare;
		int shift = __builtin_ctzll(differing);

		sort_by_digit(from, to, count, shift);
		differing &= ~((uint64_t)(DIGITS - 1) << shift);
		from = to;
	}
	if (from == spare)
		memcpy(items, spare, count * sizeof(*spare));
}

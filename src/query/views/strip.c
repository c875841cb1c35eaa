// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/strip.h"

void strip_spread(uint64_t *steps, size_t count, struct window window, struct window reading,
		  uint64_t amount)
{
	uint64_t length = window.to - window.from;

	for (size_t step = strip_step(window, reading.from, count); amount && step < count;
	     step++) {
		uint64_t from = window.from + mul_div(length, step, count);
		uint64_t to = window.from + mul_div(length, step + 1, count);

		if (from >= reading.to)
			break;
		steps[step] +=
			mul_div(amount, sub_or_zero(MIN(to, reading.to), MAX(from, reading.from)),
				reading.to - reading.from);
	}
}

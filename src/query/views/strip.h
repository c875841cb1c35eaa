// SPDX-License-Identifier: GPL-2.0-or-later
/* Spreads amounts over the equal steps of a window, for the time strip and the trend columns. */
#pragma once

#include "query/query.h"
#include "query/sheet.h"

/* Which of `count` equal steps of the window holds the time. */
static inline size_t strip_step(struct window window, uint64_t time, size_t count)
{
	return MIN(mul_div(sub_or_zero(time, window.from), count, window.to - window.from),
		   count - 1);
}

/* Shares a reading's amount out among the steps that its span covers. */
void strip_spread(uint64_t *steps, size_t count, struct window window, struct window reading,
		  uint64_t amount);

static inline struct window strip_reading(uint64_t time, uint64_t span)
{
	return (struct window){ sub_or_zero(time, span), time };
}

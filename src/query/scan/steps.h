// SPDX-License-Identifier: GPL-2.0-or-later
/* A window cut into equal steps. Times come nearly in order, so the last step is cached. */
#pragma once
#include "query/views/strip.h"

/* Starts as `{ window, count }`. */
struct steps {
	struct window window;
	size_t count;
	size_t step;
	struct window bounds; /* of that step */
};

static inline uint64_t steps_edge(const struct steps *steps, size_t step)
{
	uint64_t length = steps->window.to - steps->window.from;

	return steps->window.to - mul_div(length, steps->count - step, steps->count);
}

/* A time outside the window is in the nearest step. */
static inline size_t steps_seek(struct steps *steps, uint64_t time)
{
	if (time < steps->bounds.from || time >= steps->bounds.to) {
		steps->step = strip_step(steps->window, time, steps->count);
		steps->bounds = (struct window){ steps_edge(steps, steps->step),
						 steps_edge(steps, steps->step + 1) };
	}
	return steps->step;
}

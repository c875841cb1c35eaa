/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Merges a thread's spans in equal bins of time. A bin keeps one span for each state, named after
 * the function that had most of that state's time. A span that fills whole bins stays one span.
 */
#pragma once

#include "query/timeline/spans.h"

/* Shared by all threads. Starts as `{ window, step }`; what lies outside the window is dropped. */
struct bins {
	struct window window;
	uint64_t step;
	VEC(uint64_t) tally; /* by label; all zeros between uses */
};

/* One thread's spans. Starts as `{ 0 }`. */
struct binned {
	VEC(struct span) spans;
	struct open_bin *open;
};

void bins_deinit(struct bins *bins);
void bins_add(struct bins *bins, struct binned *binned, const struct span *span);
/* Completes `spans`. */
void bins_close(struct bins *bins, struct binned *binned);
void binned_deinit(struct binned *binned);

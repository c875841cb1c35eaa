// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Estimates what a multiplexed counter would have counted. One struct follows one counter on one
 * CPU through its readings, oldest first. Every sum saturates. Starts as `{ 0 }`.
 */
#pragma once

#include "base/macros.h"

struct scale {
	uint64_t raw, enabled, running;
	uint64_t scaled;
	uint64_t carried; /* time enabled since it last ran, which no count stands for yet */
	bool is_estimate;
};

/* Returns what this reading adds to `scaled`. */
uint64_t scale_add(struct scale *scale, uint64_t raw, uint64_t enabled, uint64_t running);
/* A reading that is not to be added, but whose time the next one may have to carry. */
void scale_skip(struct scale *scale, uint64_t enabled, uint64_t running);
/* No reading will follow: counts the carried time at the mean rate so far, if it has ever run. */
void scale_settle(struct scale *scale);
/* Adds up CPUs. Settle the sum too, for those on which it never ran. */
void scale_merge(struct scale *sum, const struct scale *part);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples that are slices of waits and calls, and how they join up across segments. */
#pragma once

#include "base/clock.h"
#include "profile/segment.h"

/* The slices of one interval have the same key, and no two open intervals do. */
static inline uint64_t slice_key(uint64_t thread_serial, const struct sample_row *slice)
{
	return map_mix(thread_serial, (uint64_t)slice->depth << 8 | slice->event);
}

/* Times are rounded, and weights are not. A real gap is a segment that is missing. */
static inline bool slices_meet(uint64_t end, uint64_t next_start)
{
	return sub_or_zero(next_start, end) <= MSEC;
}

/* `slices` is from slices_events(). */
static inline uint64_t sample_start(const struct sample_row *sample, uint64_t slices)
{
	return sub_or_zero(sample->time, slices >> sample->event & 1 ? sample->weight : 0);
}

/* A bit for each event whose samples are slices. */
uint64_t slices_events(const struct segment *segment);

/* One segment's part of an interval that is open at its end. */
struct tail {
	uint64_t start, end, duration;
	bool is_continued; /* it began in an earlier segment */
};

/* Starts as `{ 0 }`. */
struct tails {
	struct map by_key;
	size_t counted; /* the samples that it covers */
};

/* Reads the segment's new samples, which must be in memory. */
void tails_update(struct tails *tails, const struct segment *segment);
void tails_deinit(struct tails *tails);
size_t tails_size(const struct tails *tails);

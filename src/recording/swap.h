/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A temporary file for the large tables of segments that do not fit in memory: text, functions,
 * locations, frames, stacks and samples. They are empty in a segment that is swapped out, unless it
 * is pinned. Its other tables, and the text that those refer to, stay valid throughout;
 * only code that another swapped segment holds is dropped.
 */
#pragma once

#include "profile/segment.h"

struct swap *swap_create(struct error *err);
void swap_destroy(struct swap *swap); /* takes NULL */

/* For a segment that is in memory. Pointers into it do not outlast this. A failure changes nothing.
 */
bool swap_out(struct swap *swap, struct segment *segment, struct error *err);
/* Brings a segment back for good, so that a chunk can be added to it. */
void swap_in(struct segment *segment);

/* Between these, all of the segment's tables are there. They nest, and are free if it is in memory.
 */
void swap_pin(const struct segment *segment);
void swap_unpin(const struct segment *segment);

/* Whether its large tables are absent just now. */
static inline bool swap_is_out(const struct segment *segment)
{
	return segment->swapped.file && !segment->swapped.pins;
}

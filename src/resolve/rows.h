/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows that sources send as they are: readings, and the run's description. */
#pragma once

#include "resolve/tasks.h"

/* The description so far, for each new segment to repeat. Starts as `{ 0 }`. */
struct description {
	struct map index; /* table and id, to a place in `rows` plus 1 */
	VEC(struct raw_row) rows;
};

/* Adds a RAW_ROW to the segment, with its time, thread and texts filled in. */
void rows_add(struct open_segment *segment, struct tasks *tasks, const struct raw_event *event,
	      uint32_t stack, uint64_t time);

void description_keep(struct description *description, const struct raw_row *row);
void description_repeat(const struct description *description, struct open_segment *segment);
void description_deinit(struct description *description);

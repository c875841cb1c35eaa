/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The segment being made, and the earlier ones that still wait for names. */
#pragma once

#include "resolve/open_segment.h"
#include "resolve/resolver.h"

struct open_segments {
	const struct resolver_options *options;
	struct open_segment *current;
	VEC(struct open_segment *) closed; /* oldest first */
	struct name_job *job;		   /* the one that is out */
	struct map coded;		   /* the functions whose code has been asked for */
};

void open_segments_init(struct open_segments *segments, const struct resolver_options *options);
void open_segments_deinit(struct open_segments *segments);
/* Whether the current segment is as large as a segment should be. */
bool open_segments_is_full(const struct open_segments *segments);
/* Ends the current segment at `time`, and starts the next. */
void open_segments_rotate(struct open_segments *segments, uint64_t time);
/* Asks again for provisional names, and frees the closed segments that are complete. */
void open_segments_review(struct open_segments *segments);
/* Emits every segment's new rows; the current one reaches to `time`. */
void open_segments_flush(struct open_segments *segments, uint64_t time);

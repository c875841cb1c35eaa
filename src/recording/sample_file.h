/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A temporary file that holds the samples of old segments as they are, mapped in place of their
 * memory. Unlike swap.h, this is invisible to queries. Most of them read a segment's digests and
 * not its samples, so they stay as fast; the pages that one does touch are given back when it
 * unpins.
 */
#pragma once

#include "profile/segment.h"

/* Starts as `{ 0 }`. It is made in TMPDIR or else /var/tmp, unless that is itself in memory. */
struct sample_file {
	int fd;
	uint64_t size; /* 0 until it is made */
};

/* Segments may outlast it. */
void sample_file_deinit(struct sample_file *file);
/* For a segment whose samples are in memory, and not none. A failure changes nothing. */
bool sample_file_take(struct sample_file *file, struct segment *segment);

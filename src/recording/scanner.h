/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the intact blocks of a recording, and counts the bytes that are not part of one. */
#pragma once

#include "base/input.h"
#include "recording/format.h"

/* Starts as `{ .input = ... }`. */
struct scanner {
	struct input *input;
	bool recognised; /* an intact header has shown that this is a recording */
	uint64_t damage; /* bytes missing or unreadable; for the caller to take and reset */

	uint64_t position;    /* at which the next block should have been written */
	uint64_t skipped;     /* bytes passed over since the last block */
	uint64_t suspect_end; /* the offset to which a block with a bad payload claimed to reach */
};

struct block {
	struct block_header header;
	uint64_t offset;     /* where it lies now */
	const void *payload; /* until the next call */
};

/* INPUT_READY comes with a block, or with a NULL payload after a step that found none. */
enum input_status scanner_next(struct scanner *scanner, struct block *block, struct error *err);
/* Goes on at a position that the file's index gave. */
void scanner_seek(struct scanner *scanner, uint64_t position);

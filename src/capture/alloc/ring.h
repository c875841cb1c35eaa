/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the records in the library's rings into raw events. */
#pragma once

#include "capture/raw.h"
#include "preload/abi.h"

/* Set the first two, and zero the rest. */
struct alloc_reader {
	struct preload_shared *shared;
	uint8_t event;
	uint64_t positions[PRELOAD_RINGS]; /* read so far; the shared tails may be held back */
	VEC(uint64_t) record;
	uint64_t damaged; /* times that a ring's unread records made no sense, and were dropped */
};

void alloc_reader_deinit(struct alloc_reader *reader);
/* Adds all unread records. Their times are held to no later than `latest`. */
void alloc_reader_drain(struct alloc_reader *reader, struct raw_batch *batch, uint64_t latest);
/* Gives the room of what was read back to the writers. Returns whether there was any. */
bool alloc_reader_release(struct alloc_reader *reader);

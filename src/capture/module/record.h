// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's samples, switches and wake-ups, as raw events. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "capture/raw.h"
#include "kmod/abi.h"
#include "symbols/guest/sample.h"

/* Room for the parts of an event that differ from the record's. Starts as `{ 0 }`. */
struct kmod_decoder {
	uint64_t registers[34];
	struct raw_member members[SAMPLETOP_MAX_COUNTERS];
	struct buffer stack;
	VEC(struct stack_piece) pieces;
	struct raw_guest guest;
	uint32_t guest_obstacles; /* those of enum sampletop_guest_flag that have been met */
	char names[2][SAMPLETOP_NAME_BYTES + 1]; /* of an outside waker, and of its process */
};

/*
 * `record` holds one struct sampletop_sample and what follows it. The event points into the record
 * and the decoder; its event number is 0, and counter N is event N + 1. False if there is none.
 */
bool kmod_record_decode(struct kmod_decoder *decoder, struct cursor record,
			enum call_graph call_graph, struct raw_event *event);
void kmod_decoder_deinit(struct kmod_decoder *decoder);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges the events of batches into one stream by time. Starts as `{ 0 }`. */
#pragma once

#include "capture/raw.h"

/* A stretch of a batch's events whose times do not fall: typically one ring's. */
struct order_run {
	uint64_t time, arrival; /* of its next event; arrival breaks ties */
	struct raw_event **next, **end;
	struct order_batch *owner;
};

struct order {
	VEC(struct order_run) heap;
	uint64_t arrivals;
	struct raw_batch *spent; /* a list of those whose events have all been given out */
};

void order_push(struct order *order, struct raw_batch *batch);
/* The earliest event, if it is no later than `watermark`. */
struct raw_event *order_next(struct order *order, uint64_t watermark);
/* A batch that no event still to come belongs to, or NULL. */
struct raw_batch *order_take_spent(struct order *order);
/* Destroys the batches that it still has. */
void order_deinit(struct order *order);

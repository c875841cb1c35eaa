/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the wakers that are outside the target, of which no other record tells. */
#pragma once

#include "capture/raw.h"

/* Starts as `{ 0 }`. */
struct outside_wakers {
	uint64_t named[256]; /* a cache, by tid: a hash of the ids and the version */
};

/* Whether the waker's names are yet to be added. `version` changes whenever they may have. */
bool outside_wakers_is_new(struct outside_wakers *wakers, const struct raw_event *wakeup,
			   uint64_t version);
/* Adds them to the batch, dated just before the wake-up. Either may be NULL. */
void outside_wakers_name(struct raw_batch *batch, const struct raw_event *wakeup,
			 const char *thread_name, const char *process_name);

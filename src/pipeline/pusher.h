/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that sends uploads from a bounded queue, so that a slow server holds up nothing else.
 */
#pragma once

#include "pipeline/push_client.h"
#include "base/thread.h"

struct push_counts {
	uint64_t taken;
	uint64_t refused;     /* by the server, for good */
	uint64_t abandoned;   /* the queue was full, they grew too old, or the run ended */
	struct error problem; /* why the last request failed; "" if it did not */
};

struct pusher {
	struct push_client *client;
	struct thread_handle thread;
	_Atomic uint64_t deadline; /* UINT64_MAX until the run has ended */

	pthread_mutex_t lock; /* of the rest */
	pthread_cond_t changed;
	VEC(struct upload *) queue; /* oldest first */
	size_t size, room;
	struct push_counts counts;
};

/* `room` is the queue's, in bytes. Call pusher_deinit() whatever the result. */
bool pusher_init(struct pusher *pusher, const char *url, char *const settings[PUSH_SETTINGS],
		 size_t room, struct error *err);
bool pusher_start(struct pusher *pusher, struct error *err);
/* Takes over the upload, and never waits. The oldest make room for it. */
void pusher_add(struct pusher *pusher, struct upload *upload);
struct push_counts pusher_counts(struct pusher *pusher);
/* Goes on sending for at most this long, and abandons the rest. */
void pusher_finish(struct pusher *pusher, uint64_t patience);
void pusher_deinit(struct pusher *pusher);

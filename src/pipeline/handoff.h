/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A short queue of chunks between a thread that reads or writes a file and the one that has the
 * profile. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "profile/chunk.h"

/* How far the giving thread has got. */
struct handoff_progress {
	uint64_t offset; /* in the file */
	bool has_waited; /* it has caught up with the file's writer */
	bool ended, failed;
};

struct handoff {
	int ready;     /* readable when there may be a chunk to take, or new progress */
	int cancelled; /* readable after handoff_cancel() */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t has_room;
	VEC(struct chunk *) chunks;
	size_t size, most_bytes; /* of those chunks */
	struct handoff_progress progress;
	bool is_cancelled;
};

bool handoff_init(struct handoff *handoff, size_t most_bytes, struct error *err);
void handoff_deinit(struct handoff *handoff);

/* Takes over the chunk, if not NULL, and waits while the queue is full. False once cancelled. */
bool handoff_give(struct handoff *handoff, struct chunk *chunk, struct handoff_progress progress);
/* The next chunk or NULL, without waiting. The end is reported only after the last chunk. */
struct chunk *handoff_take(struct handoff *handoff, struct handoff_progress *progress);
void handoff_cancel(struct handoff *handoff);

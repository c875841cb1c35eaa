/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A short queue of chunks from one thread to another. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "profile/chunk.h"

/* How far the giving thread has got. */
struct handoff_news {
	uint64_t offset; /* in the file */
	bool has_waited; /* it has caught up with the file's writer */
	bool ended, failed;
};

struct handoff {
	size_t most_bytes; /* may be lowered before the first chunk */
	int ready;	   /* readable when there may be a chunk or news to take */
	int cancelled;	   /* readable after handoff_cancel() */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t has_room;
	VEC(struct chunk *) chunks;
	size_t size; /* of those chunks */
	struct handoff_news news;
	bool is_cancelled;
};

bool handoff_init(struct handoff *handoff, struct error *err);
void handoff_deinit(struct handoff *handoff);

/* Takes over the chunk, if not NULL, and waits while the queue is full. False once cancelled. */
bool handoff_give(struct handoff *handoff, struct chunk *chunk, struct handoff_news news);
/* The next chunk or NULL, without waiting. News of the end comes only after the last chunk. */
struct chunk *handoff_take(struct handoff *handoff, struct handoff_news *news);
void handoff_cancel(struct handoff *handoff);

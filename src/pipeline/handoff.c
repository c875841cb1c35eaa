// SPDX-License-Identifier: GPL-2.0-or-later
/* A bounded queue of chunks between two threads. */
#include "pipeline/handoff.h"

#include <sys/eventfd.h>

#include "base/file.h"

#define QUEUE_BYTES (16 * MIB)
#define QUEUE_CHUNKS 1024

bool handoff_init(struct handoff *handoff, struct error *err)
{
	*handoff = (struct handoff){ .most_bytes = QUEUE_BYTES,
				     .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				     .cancelled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_room = PTHREAD_COND_INITIALIZER };
	return (handoff->ready >= 0 && handoff->cancelled >= 0) ||
	       error_errno(err, "cannot make a descriptor");
}

void handoff_deinit(struct handoff *handoff)
{
	vec_for_each(chunk, &handoff->chunks)
		chunk_release(*chunk);
	vec_free(&handoff->chunks);
	file_close_at(&handoff->ready);
	file_close_at(&handoff->cancelled);
}

/* Whether the queue holds more than one `part`th of what it may. */
static bool handoff_is_over(const struct handoff *handoff, unsigned part)
{
	return handoff->size > handoff->most_bytes / part ||
	       handoff->chunks.count > QUEUE_CHUNKS / part;
}

bool handoff_give(struct handoff *handoff, struct chunk *chunk, struct handoff_news news)
{
	pthread_mutex_lock(&handoff->lock);
	if (!handoff->chunks.count &&
	    (chunk || news.ended || news.has_waited != handoff->news.has_waited))
		eventfd_write(handoff->ready, 1);
	handoff->news = news;
	if (chunk) {
		vec_push(&handoff->chunks, chunk);
		handoff->size += tables_size(&chunk->rows);
	}
	while (handoff_is_over(handoff, 1) && !handoff->is_cancelled)
		pthread_cond_wait(&handoff->has_room, &handoff->lock);

	bool is_wanted = !handoff->is_cancelled;

	pthread_mutex_unlock(&handoff->lock);
	return is_wanted;
}

struct chunk *handoff_take(struct handoff *handoff, struct handoff_news *news)
{
	struct chunk *chunk = NULL;
	eventfd_t ignored;

	pthread_mutex_lock(&handoff->lock);
	*news = handoff->news;
	if (handoff->chunks.count) {
		chunk = handoff->chunks.at[0];
		vec_remove(&handoff->chunks, 0, 1);
		handoff->size -= tables_size(&chunk->rows);
		news->ended = news->failed = false;
		/* Waking the reader for each chunk would cost more than the chunk. */
		if (!handoff_is_over(handoff, 2))
			pthread_cond_signal(&handoff->has_room);
	} else {
		eventfd_read(handoff->ready, &ignored);
	}
	pthread_mutex_unlock(&handoff->lock);
	return chunk;
}

void handoff_cancel(struct handoff *handoff)
{
	pthread_mutex_lock(&handoff->lock);
	handoff->is_cancelled = true;
	pthread_cond_signal(&handoff->has_room);
	pthread_mutex_unlock(&handoff->lock);
	eventfd_write(handoff->cancelled, 1);
}

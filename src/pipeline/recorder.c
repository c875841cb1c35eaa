// SPDX-License-Identifier: GPL-2.0-or-later
/* The thread that writes a recording. */
#include "pipeline/recorder.h"

#include <poll.h>

bool recorder_open(struct recorder *recorder, const char *path, struct error *err)
{
	recorder->writer = writer_open(path, err);
	return recorder->writer && handoff_init(&recorder->queue, err);
}

static bool recorder_write_all(struct recorder *recorder)
{
	for (;;) {
		struct handoff_news news;
		struct chunk *chunk = handoff_take(&recorder->queue, &news);
		bool ok = true;

		if (chunk) {
			ok = writer_add(recorder->writer, chunk, &recorder->err);
			chunk_release(chunk);
		} else if (news.ended) {
			ok = writer_finish(recorder->writer, &recorder->err);
		} else {
			poll(&(struct pollfd){ .fd = recorder->queue.ready, .events = POLLIN }, 1,
			     -1);
		}
		recorder->size = writer_size(recorder->writer);
		if (!ok || news.ended)
			return ok;
	}
}

static void *recorder_run(void *data)
{
	struct recorder *recorder = data;

	recorder->failed = !recorder_write_all(recorder);
	handoff_cancel(&recorder->queue);
	return NULL;
}

bool recorder_start(struct recorder *recorder, struct error *err)
{
	return !recorder->writer ||
	       thread_start(&recorder->thread, "write", recorder_run, recorder, err);
}

void recorder_add(struct recorder *recorder, struct chunk *chunk)
{
	if (recorder->writer && !recorder->failed)
		handoff_give(&recorder->queue, chunk_hold(chunk), (struct handoff_news){ 0 });
}

void recorder_finish(struct recorder *recorder)
{
	if (recorder->thread.started)
		handoff_give(&recorder->queue, NULL, (struct handoff_news){ .ended = true });
	thread_join(&recorder->thread);
}

void recorder_deinit(struct recorder *recorder)
{
	if (!recorder->writer)
		return;
	recorder_finish(recorder);
	writer_close(recorder->writer);
	handoff_deinit(&recorder->queue);
}

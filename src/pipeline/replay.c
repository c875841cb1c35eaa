// SPDX-License-Identifier: GPL-2.0-or-later
/* The session that reads a file. A thread decodes it, and session_pull() adds the chunks. */
#include <errno.h>

#include "base/clock.h"
#include "capture/perfdata/folder.h"
#include "capture/perfdata/header.h"
#include "pipeline/handoff.h"
#include "pipeline/import.h"
#include "pipeline/session.h"
#include "base/thread.h"
#include "query/scan/budget.h"
#include "query/scan/cache.h"
#include "recording/reader.h"
#include "recording/sample_file.h"

#define READ_AHEAD (4 * MIB)
/* Each mapping costs a system call in every scan, and a process can have only so many. */
#define MAPPED_LEAST (256 * KIB)
#define PULL_TIME (20 * MSEC)

struct replay {
	struct session session;
	struct budget budget;
	struct sample_file sample_file;
	size_t sample_memory; /* as in the options; 0 once the file has failed */
	struct handoff handoff;
	struct thread_handle thread;
	uint64_t size; /* of a file, when it was opened */

	/* Only the thread uses these, until it reports its end. */
	struct input input;
	struct reader *reader; /* of a recording */
	struct import *import; /* or of a perf.data */
	struct handoff_news news;
	struct error err;
};

/* Reads a little. False when there is no more to do. */
static bool replay_step(struct replay *replay, enum input_status *status, bool *gave_chunk)
{
	struct handoff_news *news = &replay->news;
	struct chunk *chunk;

	*status = replay->reader ? reader_next(replay->reader, &chunk, &replay->err)
				 : import_next(replay->import, &chunk, &replay->err);
	*gave_chunk = chunk;
	news->offset = replay->input.offset;
	news->has_waited |= *status == INPUT_WAIT;
	news->failed = *status == INPUT_FAILED;
	news->ended = news->failed || *status == INPUT_END;
	return handoff_give(&replay->handoff, chunk, *news) && !news->ended;
}

static void *replay_run(void *data)
{
	struct replay *replay = data;
	enum input_status status;
	bool gave_chunk;

	while (replay_step(replay, &status, &gave_chunk))
		if (status == INPUT_WAIT)
			input_wait(&replay->input, replay->handoff.cancelled);
	return NULL;
}

/* Moves samples to the file, but for those of the newest segments. */
static void replay_move_samples(struct replay *replay)
{
	const struct profile *profile = &replay->session.profile;
	size_t newer = 0;

	for (size_t i = profile->segments.count; replay->sample_memory && i--;) {
		struct segment *segment = profile->segments.at[i];
		size_t size = segment->rows.samples.count * sizeof(struct sample_row);

		if (newer > replay->sample_memory && size >= MAPPED_LEAST &&
		    !segment->mapped_bytes && !segment->swapped.file) {
			cache_of(segment); /* it reads them all */
			if (!sample_file_take(&replay->sample_file, segment))
				replay->sample_memory = 0;
		}
		newer += size;
	}
}

static bool replay_pull(struct session *session, struct error *err)
{
	struct replay *replay = CONTAINER_OF(session, struct replay, session);
	uint64_t until = clock_now() + PULL_TIME;
	struct handoff_news news;
	struct chunk *chunk;

	while ((chunk = handoff_take(&replay->handoff, &news))) {
		size_t segments = session->profile.segments.count;
		bool ok = budget_add(&replay->budget, &session->profile, chunk, err);

		chunk_release(chunk);
		if (!ok)
			return error_set(err, "cannot read %s: %s", replay->input.name,
					 err->message);
		if (session->profile.segments.count > segments)
			replay_move_samples(replay);
		if (clock_now() > until)
			break;
	}
	if (replay->size)
		session->progress = MIN((double)news.offset / (double)replay->size, 1);
	if (news.ended)
		session->state = SESSION_ENDED;
	else if (news.has_waited && !chunk)
		session->state = SESSION_FOLLOWING;
	if (news.failed)
		*err = replay->err;
	return !news.failed;
}

static void replay_stop(struct session *session)
{
	handoff_cancel(&CONTAINER_OF(session, struct replay, session)->handoff);
	session->state = SESSION_ENDED;
}

static void replay_destroy(struct session *session)
{
	struct replay *replay = CONTAINER_OF(session, struct replay, session);

	replay_stop(session);
	thread_join(&replay->thread);
	if (replay->reader)
		reader_destroy(replay->reader);
	if (replay->import)
		import_destroy(replay->import);
	budget_deinit(&replay->budget);
	sample_file_deinit(&replay->sample_file);
	handoff_deinit(&replay->handoff);
	input_close(&replay->input);
	free(replay);
}

static const struct session_ops replay_ops = {
	.pull = replay_pull,
	.stop = replay_stop,
	.destroy = replay_destroy,
};

/* Waits for the first bytes, so that ssh can ask for a password before a screen opens. */
static bool replay_choose_reader(struct replay *replay, const struct replay_options *options,
				 struct error *err)
{
	struct input *input = &replay->input;

	input->follow = options->follow;
	if (!input_await(input, sizeof(uint64_t), err))
		return false;
	replay->size = input->is_file ? input_size(input) : 0;
	if (perfdata_header_is_at(input_peek(input))) {
		replay->import = import_create(input, options, err);
		return replay->import;
	}
	if (options->no_arguments)
		return error_usage(err, "--no-args applies to a perf.data, and %s is not one",
				   input->name);
	replay->reader = reader_create(input);
	if (options->to)
		reader_narrow(replay->reader, options->from, options->to);
	return true;
}

/* Reads to the first chunk here, so that a file that is no use fails before a screen opens. */
static bool replay_start(struct replay *replay, struct error *err)
{
	enum input_status status = INPUT_READY;
	bool more = true, gave_chunk = false;

	while (more && status == INPUT_READY && !gave_chunk)
		more = replay_step(replay, &status, &gave_chunk);
	if (!more) {
		*err = replay->err;
		return !replay->news.failed;
	}
	return thread_start(&replay->thread, "read", replay_run, replay, err);
}

struct session *session_open(const char *path, const struct replay_options *options,
			     struct error *err)
{
	struct replay *replay = mem_new(struct replay);
	AUTO_FREE char *header = perfdata_folder_header(path);

	if (!input_open(&replay->input, header ? header : path, err)) {
		if (err->number == ENOENT)
			error_set(err, "%s; name a recording, or make one with `sampletop record`",
				  err->message);
		free(replay);
		return NULL;
	}

	bool ok = handoff_init(&replay->handoff, err);

	replay->handoff.most_bytes = READ_AHEAD;
	replay->sample_memory = options->sample_memory;
	replay->session = (struct session){ .ops = &replay_ops,
					    .profile = { .memory_target = options->memory_target,
							 .memory_limit = options->memory_limit },
					    .state = SESSION_LOADING,
					    .is_replay = true,
					    .progress = -1,
					    .fd = replay->handoff.ready,
					    .path = path };
	if (ok && replay_choose_reader(replay, options, err) && replay_start(replay, err))
		return &replay->session;
	session_destroy(&replay->session);
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata_made.h"

#include <zstd.h>

#include "base/file.h"
#include "capture/perfdata/stream.h"
#include "pipeline/session.h"
#include "unit.h"

struct perf_event_attr *made_event(struct made *made, uint64_t more)
{
	vec_push(&made->events, (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
							  .size = sizeof(struct perf_event_attr),
							  .sample_period = 1000,
							  .sample_type = MADE_TYPE | more,
							  .sample_id_all = 1 });
	return &made->events.at[made->events.count - 1];
}

static void add_header(struct buffer *out, uint32_t type, uint16_t misc, size_t body_size)
{
	struct perf_event_header header = { type, misc, (uint16_t)(sizeof(header) + body_size) };

	buffer_add(out, &header, sizeof(header));
}

static void add_words(struct buffer *out, const uint64_t *words, size_t count)
{
	if (count)
		buffer_add(out, words, count * sizeof(*words));
}

void made_record(struct made *made, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count)
{
	add_header(&made->records, type, misc, count * sizeof(*words));
	add_words(&made->records, words, count);
}

void made_sample(struct made *made, unsigned event, uint16_t misc, uint64_t time, uint64_t ip,
		 const uint64_t *more, size_t count)
{
	add_header(&made->records, PERF_RECORD_SAMPLE, misc, (5 + count) * sizeof(*more));
	add_words(&made->records, WORDS(event + 1, ip, MADE_TASK, time, 1000));
	add_words(&made->records, more, count);
}

void made_mmap(struct made *made, uint64_t time, uint64_t start, const char *path)
{
	uint64_t name[2] = { 0 };

	memcpy(name, path, strnlen(path, sizeof(name) - 1));
	made_record(made, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
		    WORDS(MADE_TASK, start, 0x1000, 0, name[0], name[1], MADE_TASK, time, 1));
}

void made_compress(struct made *made, uint32_t type, size_t piece)
{
	size_t room = ZSTD_compressBound(made->records.count);
	AUTO_FREE char *packed = mem_alloc(room, 1);
	size_t size = ZSTD_compress(packed, room, made->records.at, made->records.count, 1);

	made->records.count = 0;
	for (size_t at = 0; at < size; at += piece) {
		uint64_t part = MIN(piece, size - at);
		bool is_padded = type == PERFDATA_COMPRESSED2;

		add_header(&made->records, type, 0, is_padded ? 8 + roundup(part, 8) : part);
		add_words(&made->records, &part, is_padded);
		buffer_add(&made->records, packed + at, part);
		vec_extend(&made->records, is_padded ? -part % 8 : 0);
		made_record(made, PERFDATA_FINISHED_ROUND, 0, NULL, 0);
	}
}

struct buffer made_as_pipe(const struct made *made)
{
	struct buffer out = { 0 };

	buffer_add(&out, "PERFILE2\x10\0\0\0\0\0\0", 16);
	for (size_t i = 0; i < made->events.count; i++) {
		add_header(&out, PERFDATA_ATTR, 0, sizeof(*made->events.at) + 8);
		buffer_add(&out, &made->events.at[i], sizeof(*made->events.at));
		add_words(&out, WORDS(i + 1));
	}
	buffer_add(&out, made->records.at, made->records.count);
	return out;
}

struct buffer made_as_file(const struct made *made)
{
	size_t count = made->events.count, entry = sizeof(*made->events.at) + 16;
	size_t ids = 104, events = ids + 8 * count, data = events + entry * count;
	struct buffer out = { 0 };

	buffer_add(&out, "PERFILE2", 8);
	add_words(&out, WORDS(104, entry, events, entry * count, data, made->records.count, 0, 0, 0,
			      0, 0, 0));
	for (size_t i = 0; i < count; i++)
		add_words(&out, WORDS(i + 1));
	for (size_t i = 0; i < count; i++) {
		buffer_add(&out, &made->events.at[i], sizeof(*made->events.at));
		add_words(&out, WORDS(ids + 8 * i, 8));
	}
	buffer_add(&out, made->records.at, made->records.count);
	return out;
}

void made_free(struct made *made)
{
	vec_free(&made->events);
	vec_free(&made->records);
}

struct stored made_read_bytes(const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *path = stored_path(bytes, size, &fd);
	struct stored stored = { 0 };
	struct session *session = session_open(path, &(struct replay_options){ 0 }, &stored.err);

	if (session) {
		stored.ok = session_wait(session, &stored.err);
		stored.profile = session->profile;
		session->profile = (struct profile){ 0 };
	}
	session_destroy(session);
	stored_sum(&stored);
	return stored;
}

struct stored made_read(struct made *made)
{
	struct buffer pipe = made_as_pipe(made), file = made_as_file(made);
	struct stored piped = made_read_bytes(pipe.at, pipe.count);
	struct stored stored = made_read_bytes(file.at, file.count);

	ck_assert_msg(stored.ok, "%s", stored.err.message);
	ck_assert_msg(piped.ok, "%s", piped.err.message);
	ck_assert_uint_eq(piped.samples, stored.samples);
	ck_assert_uint_eq(piped.damage, stored.damage);
	stored_free(&piped);
	vec_free(&pipe);
	vec_free(&file);
	made_free(made);
	return stored;
}

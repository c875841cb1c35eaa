// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/header.h"

#include "base/cpuset.h"
#include "capture/perfdata/feature.h"

#define MAGIC "PERFILE2"
#define MAGIC_BIG_ENDIAN "2ELIFREP"
#define MAGIC_VERSION_1 "PERFFILE"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	FEATURE_BITS = 256,
	UPDATE_NAME = 2, /* the kind of PERFDATA_EVENT_UPDATE that names an event */

	EVENT_LIMIT = 1 << 14,
	ID_LIMIT = 1 << 21,
	SECTION_LIMIT = 64 << 20,
};

struct section {
	uint64_t offset, size;
};

static bool has_magic(struct cursor bytes, const char *magic)
{
	return bytes.left >= MAGIC_SIZE && !memcmp(bytes.at, magic, MAGIC_SIZE);
}

bool perfdata_header_is_at(struct cursor bytes)
{
	return has_magic(bytes, MAGIC) || has_magic(bytes, MAGIC_BIG_ENDIAN) ||
	       has_magic(bytes, MAGIC_VERSION_1);
}

static struct section section_take(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

/* A copy that the caller frees, with a cursor over it. That has failed if it is not all there. */
static void *section_read(const struct input *input, struct section section, struct cursor *cursor)
{
	void *bytes = section.size <= SECTION_LIMIT
			      ? input_copy(input, section.offset, section.size)
			      : NULL;

	*cursor = bytes ? cursor_over(bytes, section.size) : (struct cursor){ .failed = true };
	return bytes;
}

/* Attributes grow with each kernel; the fields in use here are in the oldest part. */
static bool header_add_event(struct perfdata_header *header, struct cursor attr, struct cursor ids,
			     struct error *err)
{
	if (attr.left < PERF_ATTR_SIZE_VER0 || ids.failed)
		return error_set(err, "the description of its events is damaged");
	if (header->events.count == EVENT_LIMIT)
		return error_set(err, "it has more events than the limit of %d", EVENT_LIMIT);
	if (header->ids.count + ids.left / sizeof(uint64_t) > ID_LIMIT)
		return error_set(err, "it has more event ids than the limit of %d", ID_LIMIT);

	struct perfdata_event *event = vec_extend(&header->events, 1);

	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	while (ids.left >= sizeof(uint64_t)) {
		uint64_t id = cursor_u64(&ids);

		if (id && map_get(&header->ids, id))
			return error_set(err, "two of its events have one id");
		if (id)
			map_put(&header->ids, id, header->events.count);
	}
	header->has_changed = true;
	return true;
}

static bool header_read_events(struct perfdata_header *header, const struct input *input,
			       struct section section, uint64_t entry_size, struct error *err)
{
	struct cursor entries;
	AUTO_FREE void *bytes = section_read(input, section, &entries);
	uint64_t id_bytes = 0;

	if (!bytes || !entries.left)
		return error_set(err, "the description of its events is missing");
	while (entries.left) {
		struct cursor attr = cursor_split(&entries, entry_size - sizeof(section)), ids;
		struct section place = section_take(&entries);
		AUTO_FREE void *list = section_read(input, place, &ids);

		/* Lists may not overlap, or a small file could have one read over and over. */
		id_bytes += ids.left;
		ids.failed |= entries.failed || !list || id_bytes > input_size(input);
		if (!header_add_event(header, attr, ids, err))
			return false;
	}
	return true;
}

/* After the records comes a section for each bit that is set. */
static void header_read_features(struct perfdata_header *header, const struct input *input,
				 const uint8_t *bits, uint64_t offset)
{
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(bits[feature / 8] >> feature % 8 & 1))
			continue;
		offset += sizeof(struct section);
		if (!perfdata_feature_is_wanted(feature))
			continue;

		struct section entry = { offset - sizeof(entry), sizeof(entry) };
		struct cursor cursor;
		AUTO_FREE void *place = section_read(input, entry, &cursor);
		AUTO_FREE void *bytes = section_read(input, section_take(&cursor), &cursor);

		if (place && bytes)
			perfdata_feature_read(header, feature, cursor);
		else
			header->is_partial = true;
	}
}

static bool header_read_file(struct perfdata_header *header, struct perfdata_stream *stream,
			     struct error *err)
{
	struct input *input = stream->input;

	/* The names and build ids are at the end, and are needed first. */
	if (!input->is_file && !input_spool(input, err))
		return false;

	struct cursor cursor;
	AUTO_FREE void *bytes =
		section_read(input, (struct section){ 0, FILE_HEADER_SIZE }, &cursor);

	if (!bytes)
		return error_set(err, "its header is cut short");
	cursor_take(&cursor, PIPE_HEADER_SIZE);

	uint64_t entry_size = cursor_u64(&cursor);
	struct section events = section_take(&cursor), data = section_take(&cursor);

	section_take(&cursor); /* event types, which perf no longer writes */
	if (data.offset < FILE_HEADER_SIZE || data.offset > INT64_MAX ||
	    data.size > INT64_MAX - data.offset)
		return error_set(err, "its header is damaged");
	if (!header_read_events(header, input, events, entry_size, err))
		return false;
	header->is_unfinished = !data.size;
	if (data.size) {
		stream->end = data.offset + data.size;
		header_read_features(header, input, cursor.at, stream->end);
	}
	input_seek(input, data.offset);
	return true;
}

bool perfdata_header_read(struct perfdata_header *header, struct perfdata_stream *stream,
			  struct error *err)
{
	if (!input_await(stream->input, PIPE_HEADER_SIZE, err))
		return false;

	struct cursor cursor = input_peek(stream->input);

	if (has_magic(cursor, MAGIC_BIG_ENDIAN))
		return error_set(err, "it is from a big-endian machine; read it there, with perf");
	if (has_magic(cursor, MAGIC_VERSION_1))
		return error_set(err, "it is a perf.data of version 1, from before Linux 3.4");
	cursor_take(&cursor, MAGIC_SIZE);
	stream->end = UINT64_MAX;
	if (cursor_u64(&cursor) != PIPE_HEADER_SIZE)
		return header_read_file(header, stream, err);
	input_skip(stream->input, PIPE_HEADER_SIZE);
	return true;
}

static void header_update_event(struct perfdata_header *header, struct cursor body)
{
	uint64_t kind = cursor_u64(&body), place = map_get(&header->ids, cursor_u64(&body));
	const char *name = cursor_string(&body);

	if (kind != UPDATE_NAME || !place || !*name)
		return;
	free(header->events.at[place - 1].name);
	header->events.at[place - 1].name = mem_strdup(name);
	header->has_changed = true;
}

static void header_read_id_index(struct perfdata_header *header, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && body.left; count--) {
		uint64_t id = cursor_u64(&body);

		cursor_u64(&body); /* its ring */

		uint64_t cpu = cursor_u64(&body);

		cursor_u64(&body); /* its thread */
		if (!body.failed && cpu < CPUSET_MAX && map_get(&header->ids, id))
			map_put(&header->id_cpus, id, cpu + 1);
	}
}

bool perfdata_header_update(struct perfdata_header *header, const struct perfdata_record *record,
			    struct error *err)
{
	struct cursor body = record->body;

	if (record->type == PERFDATA_ATTR) {
		struct cursor ids = body;
		uint32_t size = (uint32_t)(cursor_u64(&body) >> 32);
		struct cursor attr = cursor_split(&ids, size ? size : PERF_ATTR_SIZE_VER0);

		return header_add_event(header, attr, ids, err);
	}
	if (record->type == PERFDATA_FEATURE) {
		uint64_t feature = cursor_u64(&body);

		if (perfdata_feature_is_wanted(feature))
			perfdata_feature_read(header, feature, body);
	} else if (record->type == PERFDATA_BUILD_ID) {
		perfdata_feature_read(header, PERFDATA_FEATURE_BUILD_IDS, record->whole);
	} else if (record->type == PERFDATA_EVENT_UPDATE) {
		header_update_event(header, body);
	} else if (record->type == PERFDATA_ID_INDEX) {
		header_read_id_index(header, body);
	}
	return true;
}

void perfdata_header_deinit(struct perfdata_header *header)
{
	vec_for_each(event, &header->events)
		free(event->name);
	vec_free(&header->events);
	map_deinit(&header->ids);
	map_deinit(&header->id_cpus);
	map_for_each(slot, &header->build_ids)
		free(slot->pointer);
	map_deinit(&header->build_ids);
	vec_free(&header->cpus);
	vec_for_each(argument, &header->arguments)
		free(*argument);
	vec_free(&header->arguments);
	free(header->host);
	free(header->kernel);
	free(header->version);
	free(header->cpu_model);
}

/* perf makes all its events agree on where the id is, so the first one's layout finds it. */
static uint64_t record_id(const struct perf_event_attr *attr, const struct perfdata_record *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = attr->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : attr->sample_type;
	struct cursor body = record->body;

	if (!(attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		cursor_take_array(&body, __builtin_popcountll(type & before), sizeof(uint64_t));
	else if (attr->sample_id_all)
		cursor_take(&body, body.left - (__builtin_popcountll(type & after) + 1) *
						       sizeof(uint64_t));
	else
		return 0;
	return cursor_u64(&body);
}

struct perfdata_event *perfdata_header_find_event(const struct perfdata_header *header,
						  const struct perfdata_record *record)
{
	struct perfdata_event *first = header->events.at;
	/* The records that perf makes up from /proc have id 0. */
	uint64_t id = header->events.count > 1 ? record_id(&first->attr, record) : 0;
	uint64_t place = map_get(&header->ids, id);

	if (place)
		return &first[place - 1];
	return id && record->type == PERF_RECORD_SAMPLE ? NULL : first;
}

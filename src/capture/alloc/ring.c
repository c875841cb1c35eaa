// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the records in the library's rings into raw events. */
#include "capture/alloc/ring.h"

#include "base/clock.h"
#include "base/cursor.h"

/* More than any address space holds. */
#define BLOCK_MAX ((uint64_t)1 << 52)

void alloc_reader_deinit(struct alloc_reader *reader)
{
	vec_free(&reader->record);
}

static bool sample_decode(struct cursor record, struct raw_sample *sample)
{
	const struct preload_sample *from = cursor_take(&record, sizeof(*from));

	if (!from || !from->header.size || !from->weight || from->weight > BLOCK_MAX)
		return false;
	sample->weight = from->weight;
	sample->registers = from->registers;
	sample->register_mask = PRELOAD_REGISTER_MASK;
	sample->stack = cursor_take_array(&record, from->stack_words, 8);
	sample->stack_size = 8 * from->stack_words;
	sample->copy_end = from->stack_end == PRELOAD_STACK_TOP	    ? COPY_END_TOP
			   : from->stack_end == PRELOAD_STACK_LIMIT ? COPY_END_LIMIT
								    : COPY_END_ABSENT;
	sample->payload = record.at;
	sample->payload_size = (uint32_t)record.left;
	return !record.failed;
}

static bool record_add(struct alloc_reader *reader, struct raw_batch *batch, uint64_t latest)
{
	struct cursor record = cursor_over(reader->record.at, 8 * reader->record.count);
	const struct preload_record *from = (const void *)reader->record.at;
	bool is_sample = from->kind == PRELOAD_ALLOC || from->kind == PRELOAD_MAP;
	struct raw_event event = {
		.time = MIN(from->time - clock_offset, latest),
		.pid = from->pid,
		.tid = from->tid,
		.kind = is_sample ? RAW_ALLOC : RAW_FREE,
		.cpu = CPU_NONE,
		.sample = { .subject = from->address, .size = from->size, .event = reader->event },
	};

	if (from->kind == PRELOAD_MAP || from->kind == PRELOAD_UNMAP)
		event.sample.block = RAW_BLOCK_MAPPING;
	else if (from->kind == PRELOAD_START)
		event.sample.block = RAW_BLOCK_NONE;
	else if (from->kind != PRELOAD_ALLOC && from->kind != PRELOAD_FREE)
		return false;
	if ((pid_t)from->pid <= 0 || (pid_t)from->tid <= 0 || from->size > BLOCK_MAX ||
	    from->address + from->size < from->address ||
	    (is_sample && !sample_decode(record, &event.sample)))
		return false;
	raw_batch_add_copy(batch, &event);
	return true;
}

/* The record is checked in a copy, which no target can change meanwhile. */
static bool ring_copy_record(struct alloc_reader *reader, unsigned ring, uint64_t unread)
{
	const uint64_t *words = reader->shared->words[ring];
	size_t at = reader->positions[ring] % PRELOAD_RING_WORDS;
	size_t count = (uint32_t)((const volatile uint64_t *)words)[at];
	size_t first = MIN(count, PRELOAD_RING_WORDS - at);

	if (count < sizeof(struct preload_record) / 8 || count > unread ||
	    unread > PRELOAD_RING_WORDS)
		return false;
	vec_reserve(&reader->record, count);
	reader->record.count = count;
	memcpy(reader->record.at, words + at, 8 * first);
	memcpy(reader->record.at + first, words, 8 * (count - first));
	return true;
}

void alloc_reader_drain(struct alloc_reader *reader, struct raw_batch *batch, uint64_t latest)
{
	for (unsigned ring = 0; ring < PRELOAD_RINGS; ring++) {
		uint64_t head = reader->shared->rings[ring].head, *at = &reader->positions[ring];

		while (*at != head && ring_copy_record(reader, ring, head - *at) &&
		       record_add(reader, batch, latest))
			*at += reader->record.count;
		reader->damaged += *at != head;
		*at = head;
	}
}

bool alloc_reader_release(struct alloc_reader *reader)
{
	bool has_moved = false;

	for (unsigned ring = 0; ring < PRELOAD_RINGS; ring++) {
		if (reader->shared->rings[ring].tail == reader->positions[ring])
			continue;
		reader->shared->rings[ring].tail = reader->positions[ring];
		has_moved = true;
	}
	return has_moved;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/raw.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/map.h"
#include "capture/stack_tops.h"

enum {
	SCARCITY_MOST = 32
};

struct raw_batch *raw_batch_create(void)
{
	struct raw_batch *batch = mem_new(struct raw_batch);

	batch->room = SIZE_MAX;
	return batch;
}

void raw_batch_destroy(struct raw_batch *batch)
{
	vec_free(&batch->events);
	arena_deinit(&batch->arena);
	free(batch);
}

void raw_batch_reset(struct raw_batch *batch)
{
	batch->events.count = batch->can_wait = 0;
	batch->watermark = batch->dropped = batch->shed = batch->thinned = batch->reserve = 0;
	batch->room = SIZE_MAX;
	arena_reset(&batch->arena, 8 * MIB);
}

struct raw_event *raw_batch_add(struct raw_batch *batch, enum raw_kind kind, uint64_t time,
				uint32_t pid, uint32_t tid)
{
	struct raw_event *event = arena_alloc(&batch->arena, sizeof(*event));

	memset(event, 0, sizeof(*event));
	event->time = time;
	event->pid = pid;
	event->tid = tid;
	event->kind = kind;
	event->cpu = CPU_NONE;
	vec_push(&batch->events, event);
	return event;
}

static const void *raw_batch_keep(struct raw_batch *batch, const void *bytes, size_t size)
{
	return bytes && size ? arena_copy(&batch->arena, bytes, size) : NULL;
}

/* Unlike dropping the samples that come last, this is fair to every ring. */
static unsigned raw_batch_thinning(const struct raw_batch *batch)
{
	size_t left = sub_or_zero(batch->room, batch->arena.size);
	size_t scarcity = MIN(batch->reserve / MAX(left, 1) + 1, SCARCITY_MOST);

	return MAX(batch->thinning, (unsigned)(scarcity * scarcity));
}

static void raw_batch_keep_guest(struct raw_batch *batch, struct raw_sample *sample, size_t spared)
{
	struct raw_guest *guest = arena_copy(&batch->arena, sample->guest, sizeof(*guest));

	if (guest->stack_size && batch->arena.size + guest->stack_size + spared > batch->room) {
		guest->stack_size = guest->piece_count = 0;
		sample->shed = true;
		batch->shed++;
	}
	guest->stack = raw_batch_keep(batch, guest->stack, guest->stack_size);
	sample->guest = guest;
}

void raw_batch_add_sample(struct raw_batch *batch, const struct raw_event *event)
{
	unsigned thinning = event->kind == RAW_SAMPLE ? raw_batch_thinning(batch) : 1;

	if (thinning > 1 && (batch->random = map_mix(batch->random, event->time)) % thinning) {
		batch->thinned++;
		return;
	}
	/* Switches are kept: losing one would count running as waiting. */
	if (event->kind == RAW_SAMPLE && batch->arena.size >= batch->room) {
		batch->dropped++;
		return;
	}

	struct raw_event *copy = arena_copy(&batch->arena, event, sizeof(*event));
	struct raw_sample *sample = &copy->sample;
	/* Switches cannot be thinned, and must leave room for those without stacks. */
	size_t spared = event->kind == RAW_SAMPLE ? batch->reserve / SCARCITY_MOST : batch->reserve;

	vec_push(&batch->events, copy);
	sample->weight *= thinning;
	if (batch->tops)
		batch->can_wait += stack_tops_trim(batch->tops, copy);
	if (sample->stack_size && batch->arena.size + sample->stack_size + spared > batch->room) {
		sample->stack_size = sample->piece_count = 0;
		sample->shed = true;
		batch->shed++;
	}
	sample->kernel_chain =
		raw_batch_keep(batch, sample->kernel_chain, sample->kernel_count * 8);
	sample->user_chain = raw_batch_keep(batch, sample->user_chain, sample->user_count * 8);
	sample->registers = raw_batch_keep(batch, sample->registers,
					   __builtin_popcountll(sample->register_mask) * 8);
	sample->members = raw_batch_keep(batch, sample->members,
					 sample->member_count * sizeof(*sample->members));
	for (size_t i = 0; i < sample->member_count; i++)
		((struct raw_member *)sample->members)[i].delta *= thinning;
	sample->pieces = raw_batch_keep(batch, sample->pieces,
					sample->piece_count * sizeof(*sample->pieces));
	sample->payload = raw_batch_keep(batch, sample->payload, sample->payload_size);
	sample->stack = raw_batch_keep(batch, sample->stack, sample->stack_size);
	if (sample->guest)
		raw_batch_keep_guest(batch, sample, spared);
}

void raw_batch_add_copy(struct raw_batch *batch, const struct raw_event *event)
{
	if (raw_kind_has_stack(event->kind)) {
		raw_batch_add_sample(batch, event);
		return;
	}

	struct raw_event *copy = arena_copy(&batch->arena, event, sizeof(*event));

	vec_push(&batch->events, copy);
	if (event->kind == RAW_MMAP || event->kind == RAW_KERNEL_MMAP)
		copy->mmap.path = arena_strdup(&batch->arena, event->mmap.path);
	else if (event->kind == RAW_COMM)
		copy->comm.name = arena_strdup(&batch->arena, event->comm.name);
}

struct raw_event *raw_batch_add_row(struct raw_batch *batch, uint64_t time, enum table_id table,
				    const void *row, const char *const *texts)
{
	const struct schema *schema = &schemas[table];
	struct raw_event *event = raw_batch_add(batch, RAW_ROW, time, 0, 0);

	event->row.table = table;
	event->row.row = arena_copy(&batch->arena, row, schema->row_size);
	for (size_t f = 0, t = 0; texts && f < schema->field_count; f++) {
		if (!schema->fields[f].refers || schema->fields[f].target != TABLE_TEXT)
			continue;
		event->row.texts[t] = texts[t] ? arena_strdup(&batch->arena, texts[t]) : NULL;
		t++;
	}
	return event;
}

void raw_batch_add_loss(struct raw_batch *batch, uint64_t time, unsigned cpu, enum loss_cause cause,
			uint64_t count)
{
	struct loss_row loss = { .count = count, .cpu = (uint16_t)cpu, .cause = cause };

	if (count)
		raw_batch_add_row(batch, time, TABLE_LOSS, &loss, NULL);
}

void raw_batch_add_notice(struct raw_batch *batch, uint64_t time, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	raw_batch_add_row(batch, time, TABLE_NOTICE, &(struct notice_row){ 0 },
			  (const char *[RAW_ROW_TEXTS]){ text });
}

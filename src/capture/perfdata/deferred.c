// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/deferred.h"

/* Older headers have neither the marker nor attr.defer_callchain. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define DEFER_CALLCHAIN_BIT 38
#define CHAIN_BYTES_LIMIT (32 * MIB)

enum {
	WAITING_LIMIT = 1 << 14
};

struct waiter {
	struct raw_event *event;
	struct raw_batch *batch;
	struct waiter *next;
	uint64_t earliest; /* of this sample and those after it in the list */
};

struct chain {
	uint64_t count;
	uint64_t addresses[];
};

void perfdata_deferred_deinit(struct perfdata_deferred *deferred)
{
	map_deinit(&deferred->waiting);
	for (size_t i = 0; i < ARRAY_SIZE(deferred->chains); i++) {
		map_deinit(&deferred->chains[i]);
		arena_deinit(&deferred->chain_bytes[i]);
	}
}

static void waiter_finish(const struct waiter *waiter, const struct chain *chain)
{
	struct raw_sample *sample = &waiter->event->sample;

	sample->user_count = (uint16_t)chain->count;
	sample->user_chain = arena_copy(&waiter->batch->arena, chain->addresses,
					chain->count * sizeof(uint64_t));
}

/* The cookie follows the marker, at the end of the sample's chain. 0 if there is none. */
static uint64_t sample_cookie(const struct perf_event_attr *attr, struct cursor body)
{
	struct cursor flags = cursor_over(&attr->read_format + 1, sizeof(uint64_t));

	if (!(cursor_u64(&flags) >> DEFER_CALLCHAIN_BIT & 1))
		return 0;
	while (body.left && cursor_u64(&body) != CONTEXT_USER_DEFERRED)
		;
	return cursor_u64(&body);
}

void perfdata_deferred_add_sample(struct perfdata_deferred *deferred,
				  const struct perf_event_attr *attr,
				  const struct perfdata_record *record, struct raw_batch *batch)
{
	uint64_t cookie = sample_cookie(attr, record->body);

	if (!cookie)
		return;

	struct waiter waiter = { batch->events.at[batch->events.count - 1], batch,
				 .next = map_get_pointer(&deferred->waiting, cookie) };
	const struct chain *chain = map_get_pointer(&deferred->chains[0], cookie);

	if (chain || (chain = map_get_pointer(&deferred->chains[1], cookie))) {
		waiter_finish(&waiter, chain);
	} else if (deferred->waiting.count == WAITING_LIMIT) {
		deferred->missed++;
	} else {
		waiter.earliest =
			MIN(waiter.event->time, waiter.next ? waiter.next->earliest : UINT64_MAX);
		map_put_pointer(&deferred->waiting, cookie,
				arena_copy(&batch->arena, &waiter, sizeof(waiter)));
	}
}

static void deferred_age(struct perfdata_deferred *deferred)
{
	map_deinit(&deferred->chains[1]);
	arena_deinit(&deferred->chain_bytes[1]);
	deferred->chains[1] = deferred->chains[0];
	deferred->chain_bytes[1] = deferred->chain_bytes[0];
	deferred->chains[0] = (struct map){ 0 };
	deferred->chain_bytes[0] = (struct arena){ 0 };
}

bool perfdata_deferred_add_chain(struct perfdata_deferred *deferred,
				 const struct perfdata_record *record)
{
	struct cursor body = record->body;
	uint64_t cookie = cursor_u64(&body);
	const uint8_t *start = body.at;

	cursor_take_array(&body, cursor_u64(&body), sizeof(uint64_t));
	if (body.failed)
		return false;
	if (deferred->chain_bytes[0].size > CHAIN_BYTES_LIMIT)
		deferred_age(deferred);

	const struct chain *chain =
		arena_copy(&deferred->chain_bytes[0], start, (size_t)(body.at - start));

	map_put_pointer(&deferred->chains[0], cookie, chain);
	for (const struct waiter *waiter = map_get_pointer(&deferred->waiting, cookie); waiter;
	     waiter = waiter->next)
		waiter_finish(waiter, chain);
	map_remove(&deferred->waiting, cookie);
	return true;
}

uint64_t perfdata_deferred_end_round(struct perfdata_deferred *deferred)
{
	uint64_t earliest = UINT64_MAX;

	deferred_age(deferred);
	map_for_each(slot, &deferred->waiting)
		earliest = MIN(earliest, ((const struct waiter *)slot->pointer)->earliest);
	return sub_or_zero(earliest, 1);
}

void perfdata_deferred_expire(struct perfdata_deferred *deferred, uint64_t watermark)
{
	struct map kept = { 0 };

	map_for_each(slot, &deferred->waiting) {
		const struct waiter *waiter = slot->pointer;

		if (waiter->earliest > watermark)
			map_put_pointer(&kept, slot->key, waiter);
		else
			for (; waiter; waiter = waiter->next)
				deferred->missed++;
	}
	map_deinit(&deferred->waiting);
	deferred->waiting = kept;
}

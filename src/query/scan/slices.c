// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/slices.h"

#include "profile/event_type.h"

uint64_t slices_events(const struct segment *segment)
{
	uint64_t events = 0;

	for (size_t event = 0; event < MIN(segment->rows.events.count, EVENTS_MAX); event++)
		if (event_type_of(segment->rows.events.at[event].flags)->is_interval)
			events |= (uint64_t)1 << event;
	return events;
}

static void tails_add(struct tails *tails, uint64_t key, const struct sample_row *slice)
{
	struct tail *tail = map_get_pointer(&tails->by_key, key);
	uint64_t start = sub_or_zero(slice->time, slice->weight);
	bool is_continued = slice->flags & SAMPLE_CONTINUED;

	if (!(slice->flags & SAMPLE_OPEN)) {
		map_remove(&tails->by_key, key);
		free(tail);
		return;
	}
	if (!tail || !is_continued || !slices_meet(tail->end, start)) {
		tail = tail ?: mem_new(struct tail);
		*tail = (struct tail){ .start = start, .is_continued = is_continued };
		map_put_pointer(&tails->by_key, key, tail);
	}
	tail->end = slice->time;
	tail->duration += slice->weight;
}

void tails_update(struct tails *tails, const struct segment *segment)
{
	uint64_t events = slices_events(segment);

	for (; tails->counted < segment->rows.samples.count; tails->counted++) {
		const struct sample_row *slice = &segment->rows.samples.at[tails->counted];

		if (slice->flags & (SAMPLE_CONTINUED | SAMPLE_OPEN) && events >> slice->event & 1)
			tails_add(tails,
				  slice_key(segment->rows.threads.at[slice->thread].serial, slice),
				  slice);
	}
}

void tails_deinit(struct tails *tails)
{
	map_for_each(slot, &tails->by_key)
		free(slot->pointer);
	map_deinit(&tails->by_key);
}

size_t tails_size(const struct tails *tails)
{
	return tails->by_key.capacity * sizeof(struct map_slot) +
	       tails->by_key.count * sizeof(struct tail);
}

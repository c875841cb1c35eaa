// SPDX-License-Identifier: GPL-2.0-or-later
/* What the members of a sampled group counted between two samples of its leader. */
#include "capture/perf/record.h"

void perf_deltas_apply(struct perf_deltas *deltas, const struct perf_event_attr *attr,
		       struct perf_record *record, struct raw_member members[EVENTS_MAX])
{
	struct raw_sample *sample = &record->event.sample;
	struct perf_value values[EVENTS_MAX];

	if (!record->values.left)
		return;

	size_t count = perf_values_parse(attr->read_format, &record->values, values,
					 sub_or_zero(EVENTS_MAX, sample->event));
	/* An inherited event counts each thread from zero. */
	uint32_t tid = attr->inherit ? record->event.tid : 0;
	struct map *last = map_get_pointer(&deltas->threads, tid);

	if (!last) {
		last = mem_new(struct map);
		map_put_pointer(&deltas->threads, tid, last);
	}
	sample->members = members;
	for (size_t i = 1; i < count; i++) {
		uint64_t key = map_mix(values[i].id, record->id + i), before = map_get(last, key);

		members[sample->member_count++] = (struct raw_member){
			.event = sample->event + i,
			.delta = values[i].value - (values[i].value >= before ? before : 0),
		};
		map_put(last, key, values[i].value);
	}
}

static void perf_deltas_free(struct map *last)
{
	if (last)
		map_deinit(last);
	free(last);
}

void perf_deltas_forget(struct perf_deltas *deltas, uint32_t tid)
{
	perf_deltas_free(map_get_pointer(&deltas->threads, tid));
	map_remove(&deltas->threads, tid);
}

void perf_deltas_deinit(struct perf_deltas *deltas)
{
	map_for_each(slot, &deltas->threads)
		perf_deltas_free(slot->pointer);
	map_deinit(&deltas->threads);
}

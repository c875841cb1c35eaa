// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/allocations.h"

void allocations_deinit(struct allocations *allocations)
{
	intervals_deinit(&allocations->live);
}

void allocations_apply(struct allocations *allocations, const struct activity *activity)
{
	const struct raw_event *event = activity->event;
	struct open_segment *segment = activity->segment;

	if (!allocations->live.type || !raw_kind_is_activity(event->kind))
		return;

	uint64_t key = map_mix(activity->thread->process->row.serial, event->sample.subject);

	if (intervals_find(&allocations->live, key))
		intervals_close(&allocations->live, key, segment, activity->time, 0);
	if (event->kind == RAW_FREE)
		return;

	struct interval *block = intervals_open(&allocations->live, key, activity);
	struct sample_row row = { .time = activity->time,
				  .weight = block->weight,
				  .stack = intervals_intern(&allocations->live, block, segment)->id,
				  .thread = thread_id(activity->thread, segment),
				  .cpu = event->cpu,
				  .event = event->sample.event };

	builder_add(&segment->builder, TABLE_SAMPLE, &row);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/calls.h"

void calls_deinit(struct calls *calls)
{
	intervals_deinit(&calls->open);
}

void calls_apply(struct calls *calls, const struct activity *activity)
{
	const struct raw_event *event = activity->event;

	if (!calls->open.type || !raw_kind_is_activity(event->kind))
		return;

	uint64_t key = map_mix(activity->thread->row.serial, event->sample.subject);
	const struct interval *call = intervals_find(&calls->open, key);

	if (call)
		intervals_close(&calls->open, key, activity->segment, activity->time,
				event->time - call->raw_began);
	if (event->kind == RAW_CALL)
		intervals_open(&calls->open, key, activity);
}

void calls_slice(struct calls *calls, struct open_segment *segment, uint64_t time)
{
	map_for_each(slot, &calls->open.open)
		intervals_slice(&calls->open, slot->pointer, segment, time);
}

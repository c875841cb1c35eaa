// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/waits.h"

#include "base/clock.h"

void waits_deinit(struct waits *waits)
{
	intervals_deinit(&waits->open);
}

static void waits_classify(struct waits *waits, struct interval *wait, struct open_segment *segment)
{
	if (wait->detail == RAW_STATE_RUNNABLE)
		wait->wait = WAIT_CPU;
	if (wait->wait <= WAIT_UNKNOWN)
		wait->wait = intervals_intern(&waits->open, wait, segment)->wait;
	if (!wait->wait)
		wait->wait = wait->detail == RAW_STATE_IO ? WAIT_IO : WAIT_UNKNOWN;
}

void waits_end(struct waits *waits, struct open_segment *segment, uint32_t tid, uint64_t time)
{
	struct interval *wait = intervals_find(&waits->open, tid);

	if (!wait)
		return;
	if (time == wait->since && !wait->weight) {
		intervals_drop(&waits->open, tid);
		return;
	}
	waits_classify(waits, wait, segment);
	intervals_close(&waits->open, tid, segment, time, wait->weight + time - wait->since);
}

void waits_contradict(struct waits *waits, UNUSED struct open_segment *segment, uint32_t tid,
		      uint64_t time)
{
	const struct interval *wait = intervals_find(&waits->open, tid);

	/* A thread runs for a moment after the record of its switch. */
	if (wait && time > wait->since - wait->weight + MSEC)
		intervals_drop(&waits->open, tid);
}

void waits_begin(struct waits *waits, const struct activity *activity)
{
	const struct raw_event *event = activity->event;
	struct interval *wait = intervals_find(&waits->open, event->tid);

	/* Read from /proc during a wait. If it comes late, that may not be the one that is open. */
	if (event->cpu == CPU_NONE && event->sample.state == RAW_STATE_UNKNOWN && waits->is_live) {
		if (wait && !wait->stack->trace.frames.count && wait->raw_began <= event->time) {
			intervals_set_stack(&waits->open, wait, activity->trace);
			wait->wait = event->sample.wait;
		}
		return;
	}
	/* perf_event_open reports one switch twice: with the stack, and then with the state. */
	if (wait && wait->detail == RAW_STATE_UNKNOWN && wait->cpu == event->cpu &&
	    !activity->trace->frames.count) {
		wait->detail = event->sample.state;
		return;
	}
	/* Any other open wait missed its end, so how long it lasted is not known. */
	if (wait)
		intervals_drop(&waits->open, event->tid);
	if (!waits->open.type || !event->tid || activity->thread->row.end)
		return;
	wait = intervals_open(&waits->open, event->tid, activity);
	wait->mode = MODE_KERNEL;
	wait->wait = event->sample.wait;
	wait->detail = event->sample.state;
}

void waits_wake(struct waits *waits, const struct activity *activity)
{
	struct open_segment *segment = activity->segment;
	struct interval *wait = intervals_find(&waits->open, activity->event->sample.subject);

	if (!wait)
		return;

	struct wakeup_row row = {
		.time = activity->time,
		.thread = thread_id(wait->thread, segment),
		.waker = thread_id(activity->thread, segment),
		.stack = trace_intern(activity->trace, segment, &activity->thread->memo),
	};

	builder_add(&segment->builder, TABLE_WAKEUP, &row);
}

void waits_slice(struct waits *waits, struct open_segment *segment, uint64_t time)
{
	VEC(uint32_t) ended = { 0 };

	map_for_each(slot, &waits->open.open) {
		struct interval *wait = slot->pointer;

		if (wait->thread->row.end) {
			vec_push(&ended, (uint32_t)slot->key);
		} else if (time > wait->since) {
			waits_classify(waits, wait, segment);
			intervals_slice(&waits->open, wait, segment, time);
		}
	}
	vec_for_each(tid, &ended)
		intervals_drop(&waits->open, *tid);
	vec_free(&ended);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/waits.h"

#include "base/clock.h"
#include "resolve/wakers.h"

/* Added to a wait's `detail` once its waker is known. */
#define WOKEN 0x100

/*
 * A thread can be woken from another CPU while it is still leaving its own, and then gets no other
 * wake-up. So one that came this shortly before a wait this short, which has none, ended it.
 */
#define EARLY_LEAD (100 * USEC)
#define EARLY_WAIT MSEC

void waits_deinit(struct waits *waits)
{
	intervals_deinit(&waits->open);
	intervals_deinit(&waits->early);
}

static enum raw_state wait_state(const struct interval *wait)
{
	return (enum raw_state)(wait->detail & ~WOKEN);
}

static void waits_classify(struct interval *wait, struct open_segment *segment)
{
	struct function_class class = intervals_intern(wait, segment)->class;

	if (wait_state(wait) == RAW_STATE_RUNNABLE)
		wait->wait = WAIT_CPU;
	else if (wait->wait <= WAIT_UNKNOWN || class.overrides)
		wait->wait = class.wait;
	if (!wait->wait)
		wait->wait = wait_state(wait) == RAW_STATE_IO ? WAIT_IO : WAIT_UNKNOWN;
}

/* A thread that was preempted has no waker. perf_event_open can report one wake-up twice. */
static bool wait_needs_waker(const struct interval *wait)
{
	return wait->detail != RAW_STATE_RUNNABLE && !(wait->detail & WOKEN);
}

static void waits_forget_early(struct waits *waits, uint64_t tid)
{
	if (intervals_find(&waits->early, tid))
		intervals_drop(&waits->early, tid);
}

/* Moves the thread's entry in `early` to a row. */
static void waits_add_waker(struct waits *waits, struct interval *wait,
			    struct open_segment *segment, uint64_t time)
{
	uint32_t tid = wait->thread->row.tid;
	struct interval *wakeup = intervals_find(&waits->early, tid);
	struct wakeup_row row = { .time = time,
				  .thread = thread_id(wait->thread, segment),
				  .cause = (uint8_t)wakeup->detail };

	if (row.cause == WAKEUP_TASK && wakeup->thread->row.tid)
		row.waker = thread_id(wakeup->thread, segment);
	if (wakeup->stack->trace.frames.count)
		row.stack = intervals_intern(wakeup, segment)->id;
	builder_add(&segment->builder, TABLE_WAKEUP, &row);
	wait->detail |= WOKEN;
	intervals_drop(&waits->early, tid);
}

static bool waits_was_woken_early(const struct waits *waits, const struct interval *wait,
				  uint64_t time)
{
	const struct interval *wakeup = intervals_find(&waits->early, wait->thread->row.tid);

	return wakeup && wait_needs_waker(wait) &&
	       wait->raw_began <= wakeup->raw_began + EARLY_LEAD &&
	       wait->weight + time - wait->since <= EARLY_WAIT;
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
	if (waits_was_woken_early(waits, wait, time))
		waits_add_waker(waits, wait, segment, time);
	waits_forget_early(waits, tid);
	waits_classify(wait, segment);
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

void waits_begin(struct waits *waits, const struct activity *activity, bool is_in_call)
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
	if (wait && wait_state(wait) == RAW_STATE_UNKNOWN && wait->cpu == event->cpu &&
	    !activity->trace->frames.count) {
		wait->detail |= event->sample.state;
		return;
	}
	/* Any other open wait missed its end, so how long it lasted is not known. */
	if (wait)
		intervals_drop(&waits->open, event->tid);
	if (!waits->open.type || !event->tid || activity->thread->row.end)
		return;
	wait = intervals_open(&waits->open, event->tid, activity);
	wait->mode = MODE_KERNEL;
	wait->flags = is_in_call ? SAMPLE_IN_CALL : 0;
	wait->wait = event->sample.wait;
	wait->detail = event->sample.state;
}

void waits_wake(struct waits *waits, const struct activity *activity)
{
	const struct raw_event *event = activity->event;
	uint64_t tid = event->sample.subject;
	struct interval *wait = intervals_find(&waits->open, tid);
	struct activity waker = *activity;
	struct trace own;

	if (!waits->open.type || (wait && !wait_needs_waker(wait)))
		return;

	enum wakeup_cause cause = waker_find(&event->sample, activity->trace, &own);

	waker.trace = &own;
	waits_forget_early(waits, tid);
	waits->early.type = waits->open.type;
	intervals_open(&waits->early, tid, &waker)->detail = cause;
	if (wait)
		waits_add_waker(waits, wait, activity->segment, activity->time);
}

/* Those of threads that did not block after all, or that are not the target's. */
static void waits_expire_early(struct waits *waits, uint64_t time)
{
	VEC(uint64_t) old = { 0 };

	map_for_each(slot, &waits->early.open)
		if (time > ((struct interval *)slot->pointer)->since + EARLY_LEAD + EARLY_WAIT)
			vec_push(&old, slot->key);
	vec_for_each(tid, &old)
		intervals_drop(&waits->early, *tid);
	vec_free(&old);
}

void waits_slice(struct waits *waits, struct open_segment *segment, uint64_t time)
{
	VEC(uint32_t) ended = { 0 };

	map_for_each(slot, &waits->open.open) {
		struct interval *wait = slot->pointer;

		if (wait->thread->row.end) {
			vec_push(&ended, (uint32_t)slot->key);
		} else if (time > wait->since) {
			waits_classify(wait, segment);
			intervals_slice(&waits->open, wait, segment, time);
		}
	}
	vec_for_each(tid, &ended)
		intervals_drop(&waits->open, *tid);
	vec_free(&ended);
	waits_expire_early(waits, time);
}

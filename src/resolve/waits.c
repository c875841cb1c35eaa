// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/waits.h"

#include "base/clock.h"

struct wait {
	struct thread *thread;
	struct trace
		trace; /* its modules are held, as the wait may outlast segments and mappings */
	uint64_t raw_began, began, since;
	uint16_t cpu;
	uint8_t state, kind;
	bool sliced;
};

static void wait_destroy(struct wait *wait)
{
	vec_for_each(frame, &wait->trace.frames)
		module_release(frame->module);
	vec_free(&wait->trace.frames);
	free(wait);
}

void waits_deinit(struct waits *waits)
{
	map_for_each(slot, &waits->open)
		wait_destroy(slot->pointer);
	map_deinit(&waits->open);
}

static enum wait_kind wait_kind(const struct wait *wait, const struct open_segment *segment)
{
	if (wait->state == RAW_STATE_RUNNABLE)
		return WAIT_CPU;

	enum wait_kind kind =
		wait->kind ? wait->kind : trace_class(&wait->thread->memo, segment).wait;

	if (kind)
		return kind;
	return wait->state == RAW_STATE_IO ? WAIT_IO : WAIT_UNKNOWN;
}

static void wait_emit(struct waits *waits, struct wait *wait, struct open_segment *segment,
		      uint64_t time, bool open)
{
	if (time <= wait->since)
		return;

	struct sample_row row = {
		.time = time,
		.weight = time - wait->since,
		.cpu = wait->cpu,
		.event = waits->event,
		.mode = MODE_KERNEL,
		.flags = (wait->sliced ? SAMPLE_WAIT_CONTINUED : 0) | (open ? SAMPLE_WAIT_OPEN : 0),
	};

	row.stack = trace_intern(&wait->trace, segment, &wait->thread->memo);
	row.wait = wait_kind(wait, segment);
	row.thread = thread_id(wait->thread, segment);
	wait->thread->sampled = true;
	builder_add(&segment->builder, TABLE_SAMPLE, &row);
	wait->since = time;
	wait->sliced = true;
}

void waits_end(struct waits *waits, struct open_segment *segment, uint32_t tid, uint64_t time)
{
	struct wait *wait = map_get_pointer(&waits->open, tid);

	if (!wait)
		return;
	wait_emit(waits, wait, segment, time, false);
	map_remove(&waits->open, tid);
	wait_destroy(wait);
}

void waits_contradict(struct waits *waits, struct open_segment *segment, uint32_t tid,
		      uint64_t time)
{
	const struct wait *wait = map_get_pointer(&waits->open, tid);

	/* A thread runs for a moment after the record of its switch. */
	if (wait && time > wait->began + MSEC)
		waits_end(waits, segment, tid, 0);
}

static void wait_set_stack(struct wait *wait, const struct raw_event *event,
			   const struct trace *trace)
{
	wait->trace.end = trace->end;
	wait->kind = event->sample.wait;
	vec_for_each(frame, &trace->frames) {
		module_hold(frame->module);
		vec_push(&wait->trace.frames, *frame);
	}
}

void waits_begin(struct waits *waits, struct open_segment *segment, struct thread *thread,
		 const struct raw_event *event, const struct trace *trace, uint64_t time)
{
	struct wait *wait = map_get_pointer(&waits->open, event->tid);

	/* Read from /proc during a wait. If it comes late, that may not be the one that is open. */
	if (event->cpu == CPU_NONE && event->sample.state == RAW_STATE_UNKNOWN && waits->is_live) {
		if (wait && !wait->trace.frames.count && wait->raw_began <= event->time)
			wait_set_stack(wait, event, trace);
		return;
	}
	/* perf_event_open reports one switch twice: with the stack, and then with the state. */
	if (wait && wait->state == RAW_STATE_UNKNOWN && wait->cpu == event->cpu &&
	    !trace->frames.count) {
		wait->state = event->sample.state;
		return;
	}
	/* Any other open wait missed its end, so how long it lasted is not known. */
	if (wait)
		waits_end(waits, segment, event->tid, wait->since);
	if (!waits->wanted || !event->tid || thread->row.end)
		return;
	wait = mem_new(struct wait);
	*wait = (struct wait){ .thread = thread,
			       .raw_began = event->time,
			       .began = time,
			       .since = time,
			       .cpu = event->cpu,
			       .state = event->sample.state };
	wait_set_stack(wait, event, trace);
	map_put_pointer(&waits->open, event->tid, wait);
}

void waits_slice(struct waits *waits, struct open_segment *segment, uint64_t time)
{
	VEC(uint32_t) ended = { 0 };

	map_for_each(slot, &waits->open) {
		struct wait *wait = slot->pointer;

		if (wait->thread->row.end)
			vec_push(&ended, (uint32_t)slot->key);
		else
			wait_emit(waits, wait, segment, time, true);
	}
	vec_for_each(tid, &ended)
		waits_end(waits, segment, *tid, 0);
	vec_free(&ended);
}

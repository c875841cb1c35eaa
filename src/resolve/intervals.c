// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/intervals.h"

/* With the allocator's header, and a slot in a map that is half full. */
#define INTERVAL_SIZE (sizeof(struct interval) + 16 + 2 * sizeof(struct map_slot))

static size_t held_stack_size(const struct held_stack *stack)
{
	return sizeof(*stack) + 64 + stack->trace.frames.count * sizeof(struct frame);
}

static struct held_stack *intervals_hold_stack(struct intervals *intervals,
					       const struct trace *trace)
{
	uint64_t hash = trace->end;

	/* A held stack holds its frames' modules, so their pointers identify them. */
	vec_for_each(frame, &trace->frames)
		hash = map_mix(hash ^ (uintptr_t)frame->module, frame->offset);

	struct held_stack *stack = map_get_pointer(&intervals->stacks, hash);

	if (!stack) {
		size_t count = trace->frames.count;

		stack = mem_new(struct held_stack);
		stack->hash = hash;
		stack->trace.end = trace->end;
		stack->trace.frames.count = stack->trace.frames.capacity = count;
		if (count)
			stack->trace.frames.at =
				mem_copy(trace->frames.at, count * sizeof(struct frame));
		vec_for_each(frame, &trace->frames)
			module_hold(frame->module);
		map_put_pointer(&intervals->stacks, hash, stack);
		intervals->size += held_stack_size(stack);
	}
	stack->holders++;
	return stack;
}

static void intervals_release_stack(struct intervals *intervals, struct held_stack *stack)
{
	if (--stack->holders)
		return;
	map_remove(&intervals->stacks, stack->hash);
	intervals->size -= held_stack_size(stack);
	vec_for_each(frame, &stack->trace.frames)
		module_release(frame->module);
	vec_free(&stack->trace.frames);
	free(stack);
}

static void intervals_destroy_one(struct intervals *intervals, struct interval *interval)
{
	intervals_release_stack(intervals, interval->stack);
	interval->thread->holders--;
	intervals->size -= INTERVAL_SIZE;
	free(interval);
}

void intervals_deinit(struct intervals *intervals)
{
	map_for_each(slot, &intervals->open)
		intervals_destroy_one(intervals, slot->pointer);
	map_deinit(&intervals->open);
	map_deinit(&intervals->stacks);
}

void intervals_see_event(struct intervals *intervals, const struct event_type *type,
			 const struct event_row *row)
{
	if (event_type_of(row->flags) != type)
		return;
	intervals->type = type;
	intervals->event = (uint8_t)row->id;
}

const struct held_stack *intervals_intern(struct interval *interval, struct open_segment *segment)
{
	struct held_stack *stack = interval->stack;

	if (stack->segment != segment->number + 1) {
		stack->segment = segment->number + 1;
		stack->id = trace_intern(&stack->trace, segment);
		stack->class = trace_class(segment, stack->id);
	}
	return stack;
}

static struct sample_row intervals_row(struct intervals *intervals, struct interval *interval,
				       struct open_segment *segment, uint64_t time, unsigned flags)
{
	struct sample_row row = {
		.time = time,
		.weight = interval->weight,
		.stack = intervals_intern(interval, segment)->id,
		.thread = thread_id(interval->thread, segment),
		.cpu = interval->cpu,
		.event = intervals->event,
		.mode = interval->mode,
		.wait = interval->wait,
		.flags = interval->flags | flags,
		.depth = interval->depth,
	};

	interval->thread->sampled = true;
	return row;
}

struct interval *intervals_open(struct intervals *intervals, uint64_t key,
				const struct activity *activity)
{
	struct interval *interval = mem_new(struct interval);

	*interval = (struct interval){ .thread = activity->thread,
				       .stack = intervals_hold_stack(intervals, activity->trace),
				       .raw_began = activity->event->time,
				       .since = activity->time,
				       .cpu = activity->event->cpu };
	interval->thread->holders++;
	intervals->size += INTERVAL_SIZE;
	map_put_pointer(&intervals->open, key, interval);
	if (intervals->type->is_level) {
		interval->weight = activity->event->sample.weight;

		struct sample_row row =
			intervals_row(intervals, interval, activity->segment, activity->time, 0);

		builder_add(&activity->segment->builder, TABLE_SAMPLE, &row);
	}
	return interval;
}

void intervals_set_stack(struct intervals *intervals, struct interval *interval,
			 const struct trace *trace)
{
	struct held_stack *old = interval->stack;

	interval->stack = intervals_hold_stack(intervals, trace);
	intervals_release_stack(intervals, old);
}

void intervals_slice(struct intervals *intervals, struct interval *interval,
		     struct open_segment *segment, uint64_t time)
{
	if (time <= interval->since)
		return;

	struct sample_row row = intervals_row(intervals, interval, segment, time, SAMPLE_OPEN);

	row.weight = time - interval->since;
	builder_add(&segment->builder, TABLE_SAMPLE, &row);
	interval->since = time;
	interval->weight += row.weight;
	interval->flags |= SAMPLE_CONTINUED;
}

void intervals_close(struct intervals *intervals, uint64_t key, struct open_segment *segment,
		     uint64_t time, uint64_t duration)
{
	struct interval *interval = intervals_find(intervals, key);
	struct sample_row row = intervals_row(intervals, interval, segment, time, 0);

	if (intervals->type->is_level)
		row.flags |= SAMPLE_FREED;
	else
		row.weight = sub_or_zero(duration, interval->weight);
	builder_add(&segment->builder, TABLE_SAMPLE, &row);
	intervals_drop(intervals, key);
}

void intervals_reweigh(struct intervals *intervals, struct interval *interval,
		       struct open_segment *segment, uint64_t time, uint64_t weight)
{
	bool falls = weight < interval->weight;

	if (weight == interval->weight)
		return;

	struct sample_row row =
		intervals_row(intervals, interval, segment, time, falls ? SAMPLE_FREED : 0);

	row.weight = falls ? interval->weight - weight : weight - interval->weight;
	builder_add(&segment->builder, TABLE_SAMPLE, &row);
	interval->weight = weight;
}

void intervals_drop(struct intervals *intervals, uint64_t key)
{
	intervals_destroy_one(intervals, intervals_find(intervals, key));
	map_remove(&intervals->open, key);
}

void intervals_restate(struct intervals *intervals, struct open_segment *segment, uint64_t time)
{
	VEC(struct sample_row) sums = { 0 };
	struct map places = { 0 };

	map_for_each(slot, &intervals->open) {
		struct sample_row row =
			intervals_row(intervals, slot->pointer, segment, time, SAMPLE_CONTINUED);
		uint64_t key = (uint64_t)row.thread << 32 | row.stack;
		size_t place = map_get(&places, key);

		row.cpu = CPU_NONE;
		if (place) {
			sums.at[place - 1].weight += row.weight;
		} else {
			vec_push(&sums, row);
			map_put(&places, key, sums.count);
		}
	}
	vec_for_each(row, &sums)
		builder_add(&segment->builder, TABLE_SAMPLE, row);
	vec_free(&sums);
	map_deinit(&places);
}

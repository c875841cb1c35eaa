// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A return has the stack pointer that its call's entry had. A call whose frame the stack pointer
 * has passed without that was left by an exception or longjmp, and is counted but not timed. The
 * thread's samples and waits show that too, or else that it is still inside the call.
 *
 * Go moves stacks, so there the number of frames tells which calls are gone, and a return that no
 * stack pointer matches ends the innermost call of its function.
 */
#include "resolve/calls.h"

#include "base/clock.h"
#include "capture/calls/hit.h"

/* How far up a stack is taken to reach, where unwinding did not get to its top. */
#define STACK_REACH (8 * MIB)
/* The tops of one stack differ by the red zone, which only some copies have. */
#define TOP_TOLERANCE KIB
/* A call this long, in which its thread was seen this lately, was still going when cut off. */
#define HUNG_TIME (500 * MSEC)
#define SEEN_LATELY (100 * MSEC)

struct call {
	uint64_t key; /* of its interval */
	uint64_t sp, caller;
	uint64_t top;  /* of its stack; coroutines and signal handlers may have other stacks */
	uint64_t seen; /* when a stack last held it; UINT64_MAX after a wait, as each one is seen */
	uint32_t function;
	uint32_t frames; /* 0 if unknown */
	bool has_tail_calls;
	bool may_loop;	/* its last hit was on a jump back to its entry */
	bool may_split; /* it has not yet gone on into "f.part.0" */
};

/* Outermost first. */
struct call_stack {
	struct call *at;
	size_t count, capacity;
};

static void stacks_deinit(struct map *stacks)
{
	map_for_each(slot, stacks) {
		vec_free((struct call_stack *)slot->pointer);
		free(slot->pointer);
	}
	map_deinit(stacks);
}

void calls_deinit(struct calls *calls)
{
	stacks_deinit(&calls->stacks);
	stacks_deinit(&calls->goroutines);
	intervals_deinit(&calls->open);
}

static void calls_close(struct calls *calls, struct call_stack *stack, size_t index,
			const struct activity *activity, bool is_timed)
{
	uint64_t key = stack->at[index].key;
	struct interval *interval = intervals_find(&calls->open, key);

	if (!is_timed)
		interval->flags |= SAMPLE_UNTIMED;
	intervals_close(&calls->open, key, activity->segment, activity->time,
			sub_or_zero(activity->event->time, interval->raw_began));
	vec_remove(stack, index, 1);
}

static struct call *calls_open(struct calls *calls, struct call_stack *stack,
			       const struct activity *activity)
{
	const struct raw_sample *hit = &activity->event->sample;
	const struct trace *trace = activity->trace;
	bool is_whole = trace->end == STACK_END_COMPLETE || trace->end == STACK_END_GUESSED;
	uint64_t serial = activity->thread->row.serial;
	size_t depth = stack->count;

	/* The slices of two calls of one thread are told apart by their depths. */
	while (depth <= UINT16_MAX && intervals_find(&calls->open, serial << 16 | depth))
		depth++;
	if (depth > UINT16_MAX)
		return NULL;

	struct interval *interval = intervals_open(&calls->open, serial << 16 | depth, activity);

	interval->depth = (uint16_t)depth;
	interval->mode = MODE_USER;
	vec_push(stack, (struct call){
				.key = serial << 16 | depth,
				.sp = hit->subject,
				.caller = hit->caller,
				.top = hit->subject + (is_whole ? trace->stack_used : STACK_REACH),
				.function = hit->probe,
				.frames = is_whole ? (uint32_t)trace->frames.count : 0,
				.has_tail_calls = hit->site & HIT_TAIL_CALLS,
				.may_split = (hit->site & HIT_SITE_MASK) == SITE_ENTRY,
			});
	return &stack->at[stack->count - 1];
}

static void calls_close_passed(struct calls *calls, struct call_stack *stack,
			       const struct activity *activity)
{
	uint64_t sp = activity->event->sample.subject;

	for (size_t i = stack->count; i--;)
		if (stack->at[i].sp < sp && sp <= stack->at[i].top)
			calls_close(calls, stack, i, activity, false);
}

/* The innermost call of the hit's function: at its stack pointer, or else with `anywhere` any. */
static struct call *stack_find(const struct call_stack *stack, const struct raw_sample *hit,
			       bool anywhere)
{
	struct call *innermost = NULL;

	for (size_t i = stack->count; i--;) {
		if (stack->at[i].function != hit->probe)
			continue;
		if (stack->at[i].sp == hit->subject)
			return &stack->at[i];
		innermost = innermost ?: &stack->at[i];
	}
	return anywhere ? innermost : NULL;
}

/* Whether an entry only carries on a call that is open. */
static bool stack_continues(struct call_stack *stack, const struct raw_sample *hit)
{
	struct call *call = stack_find(stack, hit, true);

	if (!call)
		return false;

	bool loops = call->may_loop && (call->sp == hit->subject || hit->site & HIT_GOROUTINE);
	bool splits = call->may_split && (hit->site & HIT_SITE_MASK) == SITE_SPLIT_ENTRY;

	call->may_loop = false;
	if (loops)
		call->sp = hit->subject;
	if (splits)
		call->may_split = false;
	return loops || splits;
}

/* Whether a new call stands where this one did, and was not made by it. */
static bool call_is_replaced(const struct call *call, const struct activity *activity)
{
	const struct raw_sample *hit = &activity->event->sample;
	bool is_tail_call = call->has_tail_calls && call->sp == hit->subject &&
			    call->caller == hit->caller && call->function != hit->probe;

	if (is_tail_call)
		return false;
	if (hit->site & HIT_GOROUTINE && call->frames && activity->trace->end == STACK_END_COMPLETE)
		return activity->trace->frames.count <= call->frames;
	return call->sp == hit->subject;
}

static void calls_enter(struct calls *calls, struct call_stack *stack,
			const struct activity *activity)
{
	if (stack_continues(stack, &activity->event->sample))
		return;
	for (size_t i = stack->count; i--;)
		if (call_is_replaced(&stack->at[i], activity))
			calls_close(calls, stack, i, activity, false);
	calls_open(calls, stack, activity);
}

/* The calls that share the stack pointer of the one that returns made tail calls to it. */
static void calls_return(struct calls *calls, struct call_stack *stack,
			 const struct activity *activity)
{
	const struct raw_sample *hit = &activity->event->sample;
	const struct call *found = stack_find(stack, hit, hit->site & HIT_GOROUTINE);
	size_t index = found ? (size_t)(found - stack->at) : SIZE_MAX;
	uint64_t sp = found ? found->sp : hit->subject;

	for (size_t i = stack->count; i--;) {
		if (stack->at[i].sp == sp)
			calls_close(calls, stack, i, activity, index != SIZE_MAX);
		else if (hit->site & HIT_GOROUTINE && i > index)
			calls_close(calls, stack, i, activity, false);
	}
}

static void stacks_remove_if_empty(struct map *stacks, uint64_t key)
{
	struct call_stack *stack = map_get_pointer(stacks, key);

	if (stack->count)
		return;
	map_remove(stacks, key);
	vec_free(stack);
	free(stack);
}

static void calls_take_hit(struct calls *calls, const struct activity *activity)
{
	const struct raw_sample *hit = &activity->event->sample;
	enum probe_site site = hit->site & HIT_SITE_MASK;
	bool is_go = hit->site & HIT_GOROUTINE;
	struct map *stacks = is_go ? &calls->goroutines : &calls->stacks;
	uint64_t key =
		is_go ? map_mix(activity->event->pid, hit->caller) : activity->thread->row.serial;
	struct call_stack *stack = map_get_pointer(stacks, key) ?: mem_new(struct call_stack);

	map_put_pointer(stacks, key, stack);
	if (!is_go)
		calls_close_passed(calls, stack, activity);
	if (probe_site_is_entry(site))
		calls_enter(calls, stack, activity);
	if (site == SITE_LOOP) {
		struct call *call = stack_find(stack, hit, is_go);

		if (call)
			call->may_loop = true;
	} else if (site == SITE_EMPTY || !probe_site_is_entry(site)) {
		calls_return(calls, stack, activity);
	}
	stacks_remove_if_empty(stacks, key);
}

/* Whether a mark, an exit or an exec leaves this call without an end. */
static bool calls_is_cut_off(const struct calls *calls, const struct call *call,
			     const struct activity *activity)
{
	const struct raw_event *event = activity->event;
	const struct interval *interval = intervals_find(&calls->open, call->key);

	if (event->kind != RAW_RETURN)
		return interval->thread == activity->thread;
	return interval->raw_began <= event->time &&
	       (event->sample.site == MARK_LOST || call->function == event->sample.probe);
}

static bool calls_is_hung(const struct calls *calls, const struct call *call,
			  const struct activity *activity)
{
	const struct raw_event *event = activity->event;

	return (event->kind != RAW_RETURN || event->sample.site != MARK_LOST) &&
	       event->time >= intervals_find(&calls->open, call->key)->raw_began + HUNG_TIME &&
	       call->seen >= event->time - SEEN_LATELY;
}

/* Its last slice says that it had not returned, as at the end of a run. */
static void calls_leave_open(struct calls *calls, struct call_stack *stack, size_t index,
			     const struct activity *activity)
{
	uint64_t key = stack->at[index].key;

	intervals_slice(&calls->open, intervals_find(&calls->open, key), activity->segment,
			activity->time);
	intervals_drop(&calls->open, key);
	vec_remove(stack, index, 1);
}

static void calls_cut_off_in(struct calls *calls, struct map *stacks, uint64_t key,
			     const struct activity *activity)
{
	struct call_stack *stack = map_get_pointer(stacks, key);

	if (!stack)
		return;
	for (size_t i = stack->count; i--;) {
		if (!calls_is_cut_off(calls, &stack->at[i], activity))
			continue;
		if (calls_is_hung(calls, &stack->at[i], activity))
			calls_leave_open(calls, stack, i, activity);
		else
			calls_close(calls, stack, i, activity, false);
	}
	stacks_remove_if_empty(stacks, key);
}

static void calls_cut_off_all(struct calls *calls, struct map *stacks,
			      const struct activity *activity)
{
	VEC(uint64_t) keys = { 0 };

	map_for_each(slot, stacks)
		vec_push(&keys, slot->key);
	vec_for_each(key, &keys)
		calls_cut_off_in(calls, stacks, *key, activity);
	vec_free(&keys);
}

void calls_apply(struct calls *calls, const struct activity *activity)
{
	const struct raw_event *event = activity->event;

	if (!calls->open.type || event->kind == RAW_FORK)
		return;
	if (!raw_kind_is_activity(event->kind)) {
		calls_cut_off_in(calls, &calls->stacks, activity->thread->row.serial, activity);
		calls_cut_off_all(calls, &calls->goroutines, activity);
	} else if (event->sample.site & (MARK_REMOVED | MARK_LOST)) {
		calls_cut_off_all(calls, &calls->stacks, activity);
		calls_cut_off_all(calls, &calls->goroutines, activity);
	} else {
		calls_take_hit(calls, activity);
	}
}

/* A thread that stands at a probe may be an instruction past the frame that the entry had. */
static bool trace_holds(const struct trace *trace, struct frame wanted)
{
	vec_for_each(frame, &trace->frames)
		if (frame->module == wanted.module && frame->offset - wanted.offset <= 4)
			return true;
	return false;
}

/* Whether the activity's stack is whole, and is the one that the call was made on. */
static bool call_shares_stack(const struct call *call, const struct trace *entry,
			      const struct activity *activity)
{
	const struct raw_sample *sample = &activity->event->sample;
	const struct trace *trace = activity->trace;

	if (entry->end != STACK_END_COMPLETE || trace->end != STACK_END_COMPLETE ||
	    !sample->stack_size)
		return false;

	uint64_t top = regs_perf_sp(ARCH_HOST, sample->register_mask, sample->registers) +
		       trace->stack_used;

	return trace->frames.at[0].module == entry->frames.at[0].module &&
	       trace->frames.at[0].offset == entry->frames.at[0].offset &&
	       top + TOP_TOLERANCE - call->top <= 2 * TOP_TOLERANCE;
}

bool calls_see_stack(struct calls *calls, const struct activity *activity)
{
	uint64_t serial = activity->thread->row.serial;
	struct call_stack *stack = map_get_pointer(&calls->stacks, serial);
	uint64_t now = activity->event->kind == RAW_SAMPLE ? activity->event->time : UINT64_MAX;

	if (!stack)
		return false;
	for (size_t i = stack->count; activity->trace->frames.count && i--;) {
		struct call *call = &stack->at[i];
		const struct trace *entry = &intervals_find(&calls->open, call->key)->stack->trace;

		if (entry->frames.count < 2)
			continue;

		const struct frame *callee = &entry->frames.at[entry->frames.count - 1],
				   *caller = callee - 1;

		if (trace_holds(activity->trace, *caller) || trace_holds(activity->trace, *callee))
			call->seen = MAX(call->seen, now);
		else if (module_info(caller->module)->kind == MODULE_FILE &&
			 call_shares_stack(call, entry, activity))
			calls_close(calls, stack, i, activity, false);
	}

	bool is_in_call = stack->count;

	stacks_remove_if_empty(&calls->stacks, serial);
	return is_in_call;
}

void calls_slice(struct calls *calls, struct open_segment *segment, uint64_t time)
{
	map_for_each(slot, &calls->open.open)
		intervals_slice(&calls->open, slot->pointer, segment, time);
}

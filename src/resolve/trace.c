// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/trace.h"

#include "base/cursor.h"

/* How many calls the kernel is taken to make between a precise event and its interrupt. */
enum {
	SKID_FRAMES = 4
};

static uint64_t chain_at(const void *chain, size_t index)
{
	uint64_t address;

	memcpy(&address, (const char *)chain + 8 * index, 8);
	return address;
}

static struct unwind_result trace_walk(struct unwinder *unwinder, enum arch arch,
				       struct space *space, const struct raw_event *event)
{
	const struct raw_sample *sample = &event->sample;
	struct unwind_result result = { .end = STACK_END_NOT_ASKED };
	struct unwind_input input = {
		.time = event->time,
		.stack = sample->stack,
		.stack_size = sample->stack_size,
		.pieces = sample->pieces,
		.piece_count = sample->piece_count,
		.copy_end = sample->copy_end,
		.precise_pc = sample->precise && sample->mode == MODE_USER ? sample->ip : 0,
		.tid = event->tid,
		.chain = sample->user_chain,
		.chain_count = sample->user_count,
		.payload = sample->payload,
		.payload_size = sample->payload_size,
	};
	struct regs regs;

	if (sample->registers) {
		regs_from_perf(&regs, arch, sample->register_mask, sample->registers,
			       sample->is_32bit);
		input.regs = &regs;
	}
	if (sample->user_count && !sample->stack_size && !sample->shed) {
		AUTO_FREE uint64_t *chain = mem_copy(sample->user_chain, 8 * sample->user_count);

		return unwinder_follow(unwinder, space, &input, chain, sample->user_count);
	}
	/* With a frame-pointer chain, the link register may be all that was asked for. */
	if (!input.regs || __builtin_popcountll(sample->register_mask) == 1)
		return result;
	result = unwinder_run(unwinder, space, &input);
	if (sample->shed && !sample->stack_size)
		result.end = STACK_END_SHED;
	return result;
}

void trace_unwind(struct trace *trace, struct unwinder *unwinder, enum arch arch,
		  struct space *space, const struct raw_event *event)
{
	struct unwind_result result = trace_walk(unwinder, arch, space, event);

	trace->end = result.end;
	trace->stack_used = result.stack_used;
	trace->flags = result.flags;
	trace->frames.count = result.count;
	vec_reserve(&trace->frames, result.count);
	for (size_t i = 0; i < result.count; i++)
		trace->frames.at[i] = result.frames[result.count - 1 - i];
}

/* During exec and exit the user registers describe memory that is gone. */
static bool trace_has_no_user_stack(struct symbols *symbols, const struct raw_sample *sample)
{
	for (size_t i = sample->kernel_count; i--;) {
		struct frame frame =
			symbols_kernel_frame(symbols, chain_at(sample->kernel_chain, i) - (i > 0));

		if (wait_classify(module_symbol(frame.module, frame.offset).name, true)
			    .no_user_stack)
			return true;
	}
	return false;
}

/* Makes a precise address the leaf, in place of its own frame and the calls made since. */
static void trace_add_precise(struct trace *trace, struct frame exact, size_t kernel_count)
{
	uint64_t start = module_symbol(exact.module, exact.offset).start;

	for (size_t i = 1; i <= MIN(kernel_count, SKID_FRAMES); i++) {
		struct frame frame = trace->frames.at[trace->frames.count - i];

		if (frame.module == exact.module &&
		    module_symbol(frame.module, frame.offset).start == start) {
			trace->frames.count -= i;
			break;
		}
	}
	vec_push(&trace->frames, exact);
}

static void trace_add_kernel(struct trace *trace, struct symbols *symbols,
			     const struct raw_sample *sample)
{
	if (!sample->shed &&
	    (!trace->frames.count || (stack_end_is_cut(trace->end) && trace->frames.count <= 2 &&
				      trace_has_no_user_stack(symbols, sample)))) {
		trace->frames.count = 0;
		trace->end = STACK_END_COMPLETE;
	}
	if (sample->kernel_cut && !stack_end_is_cut(trace->end))
		trace->end = STACK_END_KERNEL_CUT;
	for (size_t i = sample->kernel_count; i--;)
		vec_push(
			&trace->frames,
			symbols_kernel_frame(symbols, chain_at(sample->kernel_chain, i) - (i > 0)));
	if (sample->precise && sample->ip != chain_at(sample->kernel_chain, 0))
		trace_add_precise(trace, symbols_kernel_frame(symbols, sample->ip),
				  sample->kernel_count);
}

void trace_finish(struct trace *trace, struct symbols *symbols, struct space *space,
		  const struct raw_event *event)
{
	const struct raw_sample *sample = &event->sample;

	/* After a precise event in user code, the thread may have entered the kernel. */
	if (sample->kernel_count && !(sample->precise && sample->mode == MODE_USER))
		trace_add_kernel(trace, symbols, sample);
	else if (sample->ip && sample->mode != MODE_USER)
		vec_push(&trace->frames, symbols_kernel_frame(symbols, sample->ip));
	else if (sample->ip && !trace->frames.count)
		vec_push(&trace->frames, space_frame(space, sample->ip, event->time));
}

/* The segment holds its frames' modules, so within it their pointers identify them. */
static uint64_t stack_hash(uint64_t parent, struct frame frame)
{
	uint64_t hash =
		(parent ^ map_mix((uintptr_t)frame.module, frame.offset)) * 0x9e3779b97f4a7c15;

	return hash ^ hash >> 32;
}

/*
 * Finds the longest part of the stack that the segment has, beyond the first `shared` steps. Fills
 * in the ids of its steps, and returns its length. This takes one lookup for each frame that is
 * new.
 */
static size_t steps_find(struct trace_step *steps, size_t shared, size_t count,
			 const struct open_segment *segment)
{
	uint32_t stack = 0;

	while (count > shared &&
	       !(stack = (uint32_t)map_get(&segment->builder.stacks, steps[count - 1].hash)))
		count--;
	for (size_t i = count; i-- > shared; stack = segment->stacks.at[stack].parent) {
		steps[i].stack = stack;
		steps[i].id = segment->stacks.at[stack].frame;
	}
	return count;
}

static void step_add(struct trace_step *step, uint32_t parent, struct open_segment *segment)
{
	step->id = open_segment_frame(segment, step->frame);
	step->stack = builder_hashed_stack(&segment->builder, step->hash, parent, step->id);
	if (step->stack < segment->stacks.count)
		return;
	vec_extend(&segment->stacks, step->stack + 1 - segment->stacks.count);
	segment->stacks.at[step->stack] = (struct stack_row){ parent, step->id };
}

uint32_t trace_intern(const struct trace *trace, struct open_segment *segment,
		      struct trace_memo *memo)
{
	const struct frame *frames = trace->frames.at;
	size_t count = trace->frames.count, shared = 0, comparable = 0;

	if (memo->segment == segment->number + 1 && memo->end == trace->end)
		comparable = MIN(count, memo->steps.count);
	memo->segment = segment->number + 1;
	memo->end = trace->end;
	memo->steps.count = count;
	vec_reserve(&memo->steps, count);

	struct trace_step *steps = memo->steps.at;

	while (shared < comparable && steps[shared].frame.offset == frames[shared].offset &&
	       steps[shared].frame.module == frames[shared].module)
		shared++;

	uint64_t hash = shared ? steps[shared - 1].hash : trace->end;

	for (size_t i = shared; i < count; i++) {
		hash = stack_hash(hash, frames[i]);
		steps[i].frame = frames[i];
		steps[i].hash = hash;
	}
	for (size_t i = steps_find(steps, shared, count, segment); i < count; i++)
		step_add(&steps[i], i ? steps[i - 1].stack : trace->end, segment);
	return count ? steps[count - 1].stack : trace->end;
}

struct function_class trace_class(const struct trace_memo *memo, const struct open_segment *segment)
{
	struct function_class class = { 0 };

	vec_for_each(step, &memo->steps) {
		const struct function_class *own = &segment->frames.at[step->id].class;

		class.interrupt |= own->interrupt;
		if (own->wait)
			class.wait = own->wait;
	}
	return class;
}

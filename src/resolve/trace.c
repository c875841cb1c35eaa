// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/trace.h"

#include "base/cursor.h"

/* kernel.perf_event_max_stack, unless someone changed it: a chain this long was probably cut. */
enum {
	CHAIN_LIMIT = 127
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

	if (sample->user_count && !sample->stack_size) {
		AUTO_FREE uint64_t *chain = mem_copy(sample->user_chain, 8 * sample->user_count);

		result = unwinder_follow(unwinder, space, chain, sample->user_count, event->time);
		if (result.end == STACK_END_UNCHECKED &&
		    sample->user_count + sample->kernel_count == CHAIN_LIMIT)
			result.end = STACK_END_TOO_DEEP;
	} else if (sample->registers) {
		struct regs regs;

		regs_from_perf(&regs, arch, sample->register_mask, sample->registers,
			       sample->is_32bit);
		result = unwinder_run(unwinder, space,
				      &(struct unwind_input){ event->time, &regs, sample->stack,
							      sample->stack_size, sample->gaps,
							      sample->gap_count });
		if (sample->shed)
			result.end = STACK_END_SHED;
	}
	return result;
}

void trace_unwind(struct trace *trace, struct unwinder *unwinder, enum arch arch,
		  struct space *space, const struct raw_event *event)
{
	struct unwind_result result = trace_walk(unwinder, arch, space, event);

	trace->end = result.end;
	trace->stack_used = result.stack_used;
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

void trace_finish(struct trace *trace, struct symbols *symbols, struct space *space,
		  const struct raw_event *event)
{
	const struct raw_sample *sample = &event->sample;

	if (sample->kernel_count && !sample->shed &&
	    (!trace->frames.count || (stack_end_is_cut(trace->end) && trace->frames.count <= 2 &&
				      trace_has_no_user_stack(symbols, sample)))) {
		trace->frames.count = 0;
		trace->end = STACK_END_COMPLETE;
	}
	for (size_t i = sample->kernel_count; i--;)
		vec_push(
			&trace->frames,
			symbols_kernel_frame(symbols, chain_at(sample->kernel_chain, i) - (i > 0)));
	if (!sample->ip || sample->kernel_count)
		return;
	if (sample->mode != MODE_USER)
		vec_push(&trace->frames, symbols_kernel_frame(symbols, sample->ip));
	else if (!trace->frames.count)
		vec_push(&trace->frames, space_frame(space, sample->ip, event->time));
}

uint32_t trace_intern(const struct trace *trace, struct open_segment *segment,
		      struct trace_memo *memo)
{
	const struct frame *frames = trace->frames.at;
	size_t count = trace->frames.count, shared = 0;

	/* The draft holds the modules of its frames, so within one draft their pointers are names.
	 */
	if (memo->segment == segment->number + 1 && memo->end == trace->end)
		while (shared < MIN(count, memo->steps.count) &&
		       memo->steps.at[shared].frame.offset == frames[shared].offset &&
		       memo->steps.at[shared].frame.module == frames[shared].module)
			shared++;
	memo->segment = segment->number + 1;
	memo->end = trace->end;
	memo->steps.count = count;
	vec_reserve(&memo->steps, count);

	uint32_t stack = shared ? memo->steps.at[shared - 1].stack : trace->end;

	for (size_t i = shared; i < count; i++) {
		uint32_t id = open_segment_frame(segment, frames[i]);

		stack = builder_stack(&segment->builder, stack, id);
		memo->steps.at[i] = (struct trace_step){ frames[i], id, stack };
	}
	return stack;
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

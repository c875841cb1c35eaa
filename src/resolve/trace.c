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

static struct unwind_input trace_input(const struct raw_event *event, enum arch arch,
				       struct regs *regs)
{
	const struct raw_sample *sample = &event->sample;

	if (sample->registers)
		regs_from_perf(regs, arch, sample->register_mask, sample->registers,
			       sample->is_32bit);
	return (struct unwind_input){
		.time = event->time,
		.regs = sample->registers ? regs : NULL,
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
}

/* The segment holds its frames' modules, so within it their pointers identify them. */
static uint64_t stack_hash(uint64_t parent, struct frame frame)
{
	unsigned __int128 product =
		(unsigned __int128)(parent ^ frame.offset ^ 0xd6e8feb86659fd93) *
		((uintptr_t)frame.module ^ 0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static void trace_set(struct trace *trace, struct unwind_result result)
{
	trace->end = result.end;
	trace->stack_used = result.stack_used;
	trace->flags = result.flags;
	trace->frames.count = result.count;
	vec_reserve(&trace->frames, result.count);

	struct frame *frames = trace->frames.at;
	uint64_t hash = map_mix(result.end, 0);

	for (size_t i = 0; i < result.count; i++) {
		frames[i] = result.frames[result.count - 1 - i];
		hash = stack_hash(hash, frames[i]);
	}
	trace->hint = hash;
}

/* For a sample whose user stack takes no unwinding. False for any other. */
static bool trace_set_at_once(const struct trace_job *job, struct unwinder *unwinder,
			      const struct unwind_input *input)
{
	const struct raw_sample *sample = &job->event->sample;

	if (sample->user_count && !sample->stack_size && !sample->shed) {
		AUTO_FREE uint64_t *chain = mem_copy(sample->user_chain, 8 * sample->user_count);

		trace_set(job->trace,
			  unwinder_follow(unwinder, job->space, input, chain, sample->user_count));
		return true;
	}
	/* With a frame-pointer chain, the link register may be all that was asked for. */
	if (input->regs && sample->register_mask & (sample->register_mask - 1))
		return false;
	trace_set(job->trace, (struct unwind_result){ .end = STACK_END_NOT_ASKED });
	return true;
}

void traces_unwind(const struct trace_job *jobs, size_t count, struct unwinder *unwinder,
		   enum arch arch)
{
	const struct trace_job *owners[UNWIND_GROUP_MAX];
	struct unwind_job group[UNWIND_GROUP_MAX];
	struct regs regs[UNWIND_GROUP_MAX];
	size_t size = 0;

	for (const struct trace_job *job = jobs; job < jobs + count; job++) {
		owners[size] = job;
		group[size].space = job->space;
		group[size].input = trace_input(job->event, arch, &regs[size]);
		size += !trace_set_at_once(job, unwinder, &group[size].input);
	}
	unwinder_run_group(unwinder, group, size);
	for (size_t i = 0; i < size; i++) {
		const struct raw_sample *sample = &owners[i]->event->sample;

		if (sample->shed && !sample->stack_size)
			group[i].result.end = STACK_END_SHED;
		trace_set(owners[i]->trace, group[i].result);
	}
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

void trace_prefetch(const struct trace *trace, const struct open_segment *segment)
{
	const struct map *stacks = &segment->stack_index;

	if (stacks->count)
		__builtin_prefetch(&stacks->slots[map_home(stacks, trace->hint)]);
}

/*
 * The stack that is `parent` calling the frame, which is not in the index. Most stacks of a large
 * program come right after their parents. Those are found there, and only the others are indexed.
 */
static uint32_t stack_extend(struct open_segment *segment, uint64_t hash, uint32_t parent,
			     struct frame frame)
{
	struct stack_row row = { parent, open_segment_frame(segment, frame) };
	uint32_t stack = parent + 1;

	if (stack < segment->stacks.count && !memcmp(&segment->stacks.at[stack], &row, sizeof(row)))
		return stack;
	stack = builder_new_stack(&segment->builder, parent, row.frame);
	if (stack >= segment->stacks.count) {
		vec_extend(&segment->stacks, stack + 1 - segment->stacks.count);
		segment->stacks.at[stack] = row;
	}
	if (stack != parent + 1)
		map_put(&segment->stack_index, hash, stack);
	return stack;
}

/* A stack that was sampled before takes one lookup. For others, the search goes outwards first. */
uint32_t trace_intern(const struct trace *trace, struct open_segment *segment)
{
	const struct frame *frames = trace->frames.at;
	size_t count = trace->frames.count, known = count;
	uint64_t hash = map_mix(trace->end, 0);
	uint32_t stack = 0;

	vec_reserve(&segment->hashes, count);

	uint64_t *hashes = segment->hashes.at;

	for (size_t i = 0; i < count; i++)
		hashes[i] = hash = stack_hash(hash, frames[i]);
	while (known && !(stack = (uint32_t)map_get(&segment->stack_index, hashes[known - 1])))
		known--;
	if (!known)
		stack = trace->end;
	for (size_t i = known; i < count; i++)
		stack = stack_extend(segment, hashes[i], stack, frames[i]);
	if (known < count)
		map_put(&segment->stack_index, hash, stack);
	return stack;
}

struct function_class trace_class(const struct open_segment *segment, uint32_t stack)
{
	struct function_class class = { 0 };

	for (const struct stack_row *row; (row = &segment->stacks.at[stack])->frame;
	     stack = row->parent) {
		const struct function_class *own = &segment->frames.at[row->frame].class;

		class.interrupt |= own->interrupt;
		class.overrides |= own->overrides;
		class.wait = class.wait && !own->overrides ? class.wait : own->wait;
	}
	return class;
}

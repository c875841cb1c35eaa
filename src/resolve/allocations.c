// SPDX-License-Identifier: GPL-2.0-or-later
/* Sampled allocations and their frees, as the events `alloc` and `live`, and what those miss. */
#include "resolve/allocations.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/runtime/heap.h"

/* How long after exec a program is taken not to load the library at all. */
#define LOAD_PATIENCE (5 * SEC)
/* Less growth than this, or than so many sampling intervals, is not judged. */
#define GROWTH_LEAST (32 * MIB)
#define GROWTH_INTERVALS 64

void allocations_deinit(struct allocations *allocations)
{
	live_blocks_deinit(&allocations->live);
}

/* Takes over the sentence. Each is said once a segment. */
static void notice_add(struct open_segment *segment, uint64_t time, char *sentence)
{
	uint64_t known = segment->builder.sizes[TABLE_TEXT];
	text_id text = builder_text(&segment->builder, sentence);

	if (text >= known)
		builder_add(&segment->builder, TABLE_NOTICE, &(struct notice_row){ time, text });
	free(sentence);
}

static void loss_add(struct open_segment *segment, uint64_t time, enum loss_cause cause)
{
	builder_add(&segment->builder, TABLE_LOSS, &(struct loss_row){ time, 1, CPU_NONE, cause });
}

static void allocations_tell_thinning(struct allocations *allocations, struct open_segment *segment,
				      uint64_t time)
{
	if (allocations->told_thinning == segment->number + 1)
		return;
	allocations->told_thinning = segment->number + 1;
	loss_add(segment, time, LOSS_LIVE_RATE);
	notice_add(segment, time,
		   mem_printf("The table of live blocks outgrew its %s, so live is sampled at a "
			      "lower rate, and is an estimate. The weights make up for the blocks "
			      "that were dropped. A larger --memory avoids this.",
			      text_size(allocations->memory).text));
}

void allocations_restate(struct allocations *allocations, struct open_segment *segment,
			 uint64_t time)
{
	intervals_restate(&allocations->live.open, segment, time);
	if (allocations->live.threshold)
		allocations_tell_thinning(allocations, segment, time);
}

static void heap_tell_unseen(struct heap *heap, const struct activity *activity)
{
	if (!heap->exec_time)
		return;
	heap->exec_time = 0;
	heap->told_hidden = true;
	loss_add(activity->segment, activity->time, LOSS_HEAPS_UNSEEN);
	notice_add(
		activity->segment, activity->time,
		mem_printf(
			"The allocations of %s are missing: it is static, 32-bit or setuid, or "
			"was started with another environment, user or namespace, or a low "
			"ulimit -v. Launch it directly, or attach with -p to see its page faults.",
			activity->thread->process->name));
}

/*
 * A reading is judged only when the next one comes, or the process ends: by then the allocations
 * that it reflects have surely been seen. It is held against their peak, as freed memory often
 * stays resident.
 */
static void heap_tell_hidden(const struct allocations *allocations, struct heap *heap,
			     const struct activity *activity)
{
	const struct process *process = activity->thread->process;
	const char *runtime = runtime_own_heap(process->space);
	/* A runtime's mappings are its heap, and do not say which code fills that. */
	uint64_t explained = runtime ? heap->peak_allocated : heap->peak;

	if (heap->told_hidden || heap->exec_time || explained >= heap->growth / 2 ||
	    heap->growth < MAX(GROWTH_LEAST, GROWTH_INTERVALS * allocations->interval))
		return;
	heap->told_hidden = true;
	loss_add(activity->segment, activity->time, LOSS_HEAPS_UNSEEN);
	if (runtime)
		notice_add(
			activity->segment, activity->time,
			mem_printf("%s grew by %s, of which malloc explains %s. Most of the rest "
				   "is in %s, whose objects alloc and live do not see, so they "
				   "cannot rule out a leak. Use that runtime's heap profiler.",
				   process->name, text_size(heap->growth).text,
				   text_size(explained).text, runtime));
	else
		notice_add(
			activity->segment, activity->time,
			mem_printf("%s grew by %s, of which live explains %s, so live cannot rule "
				   "out a leak. The rest may be in a heap of its own, in stacks or "
				   "static data, or the allocator's overhead.",
				   process->name, text_size(heap->growth).text,
				   text_size(explained).text));
}

static void allocations_see_memory(struct allocations *allocations, const struct memory_row *row,
				   const struct activity *activity)
{
	const struct process *process = activity->thread->process;
	struct heap *heap = map_get_pointer(&allocations->live.heaps, process->row.serial);

	if (!heap || row->flags & MEMORY_FAMILY_PEAK)
		return;
	if (heap->exec_time && activity->time > heap->exec_time + LOAD_PATIENCE)
		heap_tell_unseen(heap, activity);
	heap_tell_hidden(allocations, heap, activity);
	/* Only of a runtime is the peak judged, since it also counts the pages of files. */
	if (row->flags & MEMORY_ENDED) {
		if (heap->has_baseline && runtime_own_heap(process->space))
			heap->growth = sub_or_zero(row->peak, heap->file_backed + heap->inherited);
		heap_tell_hidden(allocations, heap, activity);
		return;
	}
	if (!heap->has_baseline)
		heap->inherited = row->anonymous + row->swap;
	heap->has_baseline = true;
	heap->growth = sub_or_zero(row->anonymous + row->swap, heap->inherited);
	heap->file_backed = row->file + row->shared;
}

void allocations_see_row(struct allocations *allocations, const struct activity *activity)
{
	const struct raw_row *raw = &activity->event->row;

	if (raw->table == TABLE_EVENT) {
		const struct event_row *row = raw->row;

		intervals_see_event(&allocations->live.open, &event_type_live, row);
		if (event_type_of(row->flags) == &event_type_live)
			allocations->interval = row->period;
	} else if (raw->table == TABLE_MEMORY && activity->thread) {
		allocations_see_memory(allocations, raw->row, activity);
	}
}

static void allocations_change_task(struct allocations *allocations,
				    const struct activity *activity)
{
	struct live_blocks *live = &allocations->live;
	const struct process *process = activity->thread->process;

	if (activity->event->kind == RAW_COMM) {
		live_blocks_clear(live, activity);

		struct heap *heap = live_blocks_heap(live, process);

		heap->exec_time = MAX(activity->time, 1);
		heap->has_baseline = true;
	} else if (activity->event->kind == RAW_EXIT && process->row.end) {
		struct heap *heap = live_blocks_heap(live, process);

		heap_tell_unseen(heap, activity);
		heap_tell_hidden(allocations, heap, activity);
		live_blocks_end(live, process);
	}
}

/* How many frames are left without the library's own, and the operator new that called it. */
static size_t trace_count_callers(const struct trace *trace)
{
	const struct frame *frames = trace->frames.at;
	size_t count = trace->frames.count;

	while (count > 1 && frames[count - 1].module == frames[trace->frames.count - 1].module)
		count--;
	while (count > 1 &&
	       text_starts_with(
		       module_symbol(frames[count - 1].module, frames[count - 1].offset).name,
		       "operator new"))
		count--;
	return count;
}

static void allocations_add_sample(const struct activity *activity)
{
	struct thread *thread = activity->thread;
	struct sample_row row = {
		.time = activity->time,
		.weight = activity->event->sample.weight,
		.stack = trace_intern(activity->trace, activity->segment),
		.thread = thread_id(thread, activity->segment),
		.cpu = activity->event->cpu,
		.event = activity->event->sample.event,
	};

	thread->sampled = true;
	builder_add(&activity->segment->builder, TABLE_SAMPLE, &row);
}

void allocations_apply(struct allocations *allocations, const struct activity *given)
{
	struct live_blocks *live = &allocations->live;
	const struct raw_event *event = given->event;
	struct activity activity = *given;
	struct trace callers;

	if (!live->open.type)
		return;
	if (!raw_kind_is_activity(event->kind)) {
		allocations_change_task(allocations, given);
		return;
	}
	if (event->sample.block == RAW_BLOCK_NONE) {
		live_blocks_heap(live, given->thread->process)->exec_time = 0;
		return;
	}
	if (event->kind == RAW_ALLOC) {
		callers = *given->trace;
		callers.frames.count = trace_count_callers(given->trace);
		activity.trace = &callers;
		allocations_add_sample(&activity);
	}
	live_blocks_apply(live, &activity);
	if (allocations->memory && live_blocks_fit(live, given, allocations->memory))
		allocations_tell_thinning(allocations, given->segment, given->time);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/resolver.h"

#include "base/clock.h"
#include "resolve/allocations.h"
#include "resolve/calls.h"
#include "resolve/guests.h"
#include "resolve/open_segments.h"
#include "resolve/name_job.h"
#include "resolve/order.h"
#include "resolve/rows.h"
#include "resolve/unsampled.h"
#include "resolve/waits.h"

enum {
	WORKER_SHARE = 128, /* the fewest samples that are worth waking a thread for */
	PENDING_MAX = 4096,
	WORKERS_MAX = 64,
	PREFETCH_AHEAD = 4,
};

#define REVIEW_INTERVAL SEC

/* A sample or switch. They queue up until an event changes tasks or mappings, then unwind at once.
 */
struct pending {
	const struct raw_event *event;
	struct thread *thread;
	struct trace trace; /* its memory is used again */
};

struct resolver {
	struct resolver_options options;
	struct order order;
	struct tasks tasks;
	struct waits waits;
	struct calls calls;
	struct allocations allocations;
	struct guests guests;
	struct open_segments segments;
	struct description description;
	struct unsampled unsampled;
	uint64_t flush_after;	 /* the raw time of a reading that ends the chunk, or 0 */
	uint64_t time, reviewed; /* the profile's; `time` never goes back */

	struct pending pending[PENDING_MAX];
	size_t pending_count;
	atomic_size_t pending_taken;
	struct unwinder *unwinders[WORKERS_MAX];
};

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = mem_new(struct resolver);

	resolver->options = *options;
	if (!options->segment_time)
		resolver->options.segment_time = 30 * SEC;
	if (!options->segment_size)
		resolver->options.segment_size = 16 * MIB;
	resolver->options.max_workers =
		options->spread ? CLAMP(options->max_workers, 1, WORKERS_MAX) : 1;
	resolver->tasks = (struct tasks){ .symbols = options->symbols,
					  .lazy = options->lazy_tasks,
					  .inherited = options->inherited_events };
	resolver->waits.is_live = options->is_live;
	resolver->allocations.memory = options->block_memory;
	resolver->guests.options = &resolver->options;
	open_segments_init(&resolver->segments, &resolver->options);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	for (size_t i = 0; i < PENDING_MAX; i++)
		vec_free(&resolver->pending[i].trace.frames);
	for (size_t i = 0; i < WORKERS_MAX && resolver->unwinders[i]; i++)
		unwinder_destroy(resolver->unwinders[i]);
	order_deinit(&resolver->order);
	waits_deinit(&resolver->waits);
	calls_deinit(&resolver->calls);
	allocations_deinit(&resolver->allocations);
	guests_deinit(&resolver->guests);
	open_segments_deinit(&resolver->segments);
	tasks_deinit(&resolver->tasks);
	description_deinit(&resolver->description);
	free(resolver);
}

static void resolver_slice(struct resolver *resolver)
{
	waits_slice(&resolver->waits, resolver->segments.current, resolver->time);
	calls_slice(&resolver->calls, resolver->segments.current, resolver->time);
}

static void resolver_turn(struct resolver *resolver)
{
	resolver_slice(resolver);
	open_segments_rotate(&resolver->segments, resolver->time);
	description_repeat(&resolver->description, resolver->segments.current);
	allocations_restate(&resolver->allocations, resolver->segments.current, resolver->time);
	/* What every segment repeats must leave room for what is new. */
	if (open_segments_is_full(&resolver->segments))
		resolver->options.segment_size *= 2;
}

/* Moves the clock on, in whole microseconds, and starts a new segment if one is due. */
static void resolver_advance(struct resolver *resolver, uint64_t raw_time)
{
	uint64_t time = sub_or_zero(raw_time, resolver->options.origin) / USEC * USEC;

	resolver->time = MAX(resolver->time, time);
	if (resolver->time - resolver->segments.current->builder.chunk->start >=
	    resolver->options.segment_time)
		resolver_turn(resolver);
}

static bool sample_is_guest(const struct raw_sample *sample)
{
	return sample->mode == MODE_GUEST_KERNEL || sample->mode == MODE_GUEST_USER;
}

/* Another CPU wrote the sample, so its first lines are fetched beside those of the others. */
static void sample_prefetch(const struct raw_sample *sample)
{
	for (size_t at = 0; sample->registers && at < 192; at += 64)
		__builtin_prefetch((const char *)sample->registers + at);
	for (size_t at = 0; at < MIN(sample->stack_size, 192); at += 64)
		__builtin_prefetch((const char *)sample->stack + at);
}

static void resolver_unwind_worker(void *data, unsigned worker)
{
	struct resolver *resolver = data;
	size_t first;

	while ((first = atomic_fetch_add(&resolver->pending_taken, UNWIND_GROUP_MAX)) <
	       resolver->pending_count) {
		size_t end = MIN(first + UNWIND_GROUP_MAX, resolver->pending_count), count = 0;
		struct trace_job jobs[UNWIND_GROUP_MAX];

		for (size_t i = first; i < end; i++) {
			struct pending *pending = &resolver->pending[i];
			const struct raw_event *event = pending->event;

			if (!raw_kind_has_stack(event->kind) || sample_is_guest(&event->sample))
				continue;
			sample_prefetch(&event->sample);
			jobs[count++] =
				(struct trace_job){ &pending->trace,
						    pending->thread->process->space, event };
		}
		traces_unwind(jobs, count, resolver->unwinders[worker], resolver->options.arch);
	}
}

/* Completes the trace, and returns the sample's mode. */
static enum sample_mode resolver_finish_trace(struct resolver *resolver, struct pending *pending)
{
	const struct resolver_options *options = &resolver->options;
	const struct raw_sample *sample = &pending->event->sample;
	const struct process *process = pending->thread->process;
	struct trace *trace = &pending->trace;

	if (sample_is_guest(sample))
		return guests_trace(&resolver->guests, pending->thread, pending->event, trace);
	trace_finish(trace, options->symbols, process->space, pending->event);
	if (options->stack_seen && sample->stack_size &&
	    (pending->event->kind == RAW_SAMPLE || pending->event->kind == RAW_SWITCH_OUT))
		options->stack_seen(options->context, pending->event, trace);
	return sample->mode;
}

static void resolver_add_sample(struct resolver *resolver, struct pending *pending,
				enum sample_mode mode)
{
	const struct raw_sample *sample = &pending->event->sample;
	struct open_segment *segment = resolver->segments.current;
	struct thread *thread = pending->thread;
	const struct trace *trace = &pending->trace;
	struct sample_row row = {
		.time = resolver->time,
		.weight = sample->weight,
		.stack = trace_intern(trace, segment),
		.cpu = pending->event->cpu,
		.event = sample->event,
		.mode = mode,
		.flags = trace->flags & UNWIND_HOLDS_GIL ? SAMPLE_HOLDS_GIL : 0,
	};

	if (mode == MODE_KERNEL && trace_class(segment, row.stack).interrupt)
		row.mode = MODE_INTERRUPT;
	/* Tasks outside our pid namespace are pid 0 too, but they have a user part. */
	if (resolver->options.drop_idle && !pending->event->pid && row.mode == MODE_KERNEL &&
	    !sample->registers && !sample->user_count)
		return;
	if (trace->frames.count)
		open_segment_note_leaf(segment, trace->frames.at[trace->frames.count - 1],
				       row.stack, &resolver->segments.coded);
	if (resolver->options.is_live)
		hot_source_count(&segment->hot_source, segment, trace, row.stack,
				 pending->event->pid,
				 resolver->options.keep_source ? &resolver->segments.coded : NULL);
	waits_contradict(&resolver->waits, segment, thread->row.tid, resolver->time);
	thread_set_vcpu(thread, segment, sample->vcpu);
	row.thread = sample_is_guest(sample) ? guests_thread_id(&resolver->guests, thread, segment)
					     : thread_id(thread, segment);
	thread->sampled = true;
	builder_add(&segment->builder, TABLE_SAMPLE, &row);
	for (size_t i = 0; i < sample->member_count; i++) {
		row.event = (uint8_t)sample->members[i].event;
		row.weight = sample->members[i].delta;
		if (row.weight)
			builder_add(&segment->builder, TABLE_SAMPLE, &row);
	}
}

static void resolver_settle_one(struct resolver *resolver, struct pending *pending)
{
	const struct raw_event *event = pending->event;

	resolver_advance(resolver, event->time);

	struct open_segment *segment = resolver->segments.current;
	struct activity activity = { segment, pending->thread, event, &pending->trace,
				     resolver->time };

	if (event->kind == RAW_SAMPLE && event->sample.unsampled) {
		unsampled_add(&resolver->unsampled, segment, pending->thread, event,
			      resolver->time);
		return;
	}

	enum sample_mode mode = raw_kind_has_stack(event->kind)
					? resolver_finish_trace(resolver, pending)
					: MODE_USER;

	switch (event->kind) {
	case RAW_SAMPLE:
		calls_see_stack(&resolver->calls, &activity);
		resolver_add_sample(resolver, pending, mode);
		break;
	case RAW_SWITCH_OUT:
		waits_begin(&resolver->waits, &activity,
			    calls_see_stack(&resolver->calls, &activity));
		break;
	case RAW_SWITCH_IN:
		waits_end(&resolver->waits, segment, event->tid, resolver->time);
		break;
	case RAW_WAKEUP:
		waits_wake(&resolver->waits, &activity);
		break;
	case RAW_CALL:
	case RAW_RETURN:
		calls_apply(&resolver->calls, &activity);
		break;
	default:
		allocations_apply(&resolver->allocations, &activity);
	}
}

/* Unwinds the pending samples, in several threads if there are many, and adds them in order. */
static void resolver_settle(struct resolver *resolver)
{
	const struct resolver_options *options = &resolver->options;
	unsigned workers = CLAMP(resolver->pending_count / WORKER_SHARE, 1, options->max_workers);

	for (unsigned worker = 0; worker < workers; worker++)
		if (!resolver->unwinders[worker])
			resolver->unwinders[worker] = unwinder_create(options->symbols);
	resolver->pending_taken = 0;
	if (workers > 1)
		options->spread(options->context, resolver_unwind_worker, resolver, workers);
	else
		resolver_unwind_worker(resolver, 0);
	for (size_t i = 0; i < resolver->pending_count; i++) {
		if (i % 16 == 0 && open_segments_is_full(&resolver->segments))
			resolver_turn(resolver);
		if (i + PREFETCH_AHEAD < resolver->pending_count)
			trace_prefetch(&resolver->pending[i + PREFETCH_AHEAD].trace,
				       resolver->segments.current);
		resolver_settle_one(resolver, &resolver->pending[i]);
	}
	resolver->pending_count = 0;
	for (char *notice; (notice = symbols_take_notice(options->symbols)); free(notice)) {
		struct builder *builder = &resolver->segments.current->builder;

		builder_add(builder, TABLE_NOTICE,
			    &(struct notice_row){ resolver->time, builder_text(builder, notice) });
	}
}

static void resolver_add_row(struct resolver *resolver, const struct raw_event *event)
{
	struct open_segment *segment = resolver->segments.current;
	uint32_t stack = 0;

	if (schemas[event->row.table].mode == TABLE_KEYED)
		description_keep(&resolver->description, &event->row);
	if (event->row.table == TABLE_EVENT) {
		const struct event_row *row = event->row.row;

		intervals_see_event(&resolver->waits.open, &event_type_off_cpu, row);
		intervals_see_event(&resolver->calls.open, &event_type_calls, row);
	}
	if (event->row.table == TABLE_USAGE && resolver->options.flush_at_usage)
		resolver->flush_after = event->time;
	if (event->row.guest_ip)
		stack = guests_stack_at(&resolver->guests,
					tasks_thread(&resolver->tasks, event->pid, event->tid),
					segment, event);
	rows_add(segment, &resolver->tasks, event, stack, resolver->time);

	struct thread *thread =
		event->pid ? tasks_thread(&resolver->tasks, event->pid, event->tid) : NULL;

	allocations_see_row(&resolver->allocations,
			    &(struct activity){ segment, thread, event, NULL, resolver->time });
}

static void resolver_change_task(struct resolver *resolver, const struct raw_event *event)
{
	struct open_segment *segment = resolver->segments.current;

	if (event->kind == RAW_EXIT || event->kind == RAW_FORK)
		waits_end(&resolver->waits, segment, event->tid, resolver->time);
	tasks_apply(&resolver->tasks, segment, event, resolver->time);
	if (event->kind == RAW_EXIT || event->kind == RAW_FORK ||
	    (event->kind == RAW_COMM && event->comm.is_exec)) {
		struct activity activity = { segment,
					     tasks_thread(&resolver->tasks, event->pid, event->tid),
					     event, NULL, resolver->time };

		calls_apply(&resolver->calls, &activity);
		allocations_apply(&resolver->allocations, &activity);
	}
}

static void resolver_apply(struct resolver *resolver, const struct raw_event *event)
{
	if (resolver->pending_count)
		resolver_settle(resolver);
	if (open_segments_is_full(&resolver->segments))
		resolver_turn(resolver);
	resolver_advance(resolver, event->time);
	switch (event->kind) {
	case RAW_KERNEL_MMAP:
		symbols_map_kernel(resolver->options.symbols, &event->mmap);
		break;
	case RAW_ROW:
		resolver_add_row(resolver, event);
		break;
	default:
		resolver_change_task(resolver, event);
	}
}

static void resolver_queue(struct resolver *resolver, const struct raw_event *event)
{
	struct pending *pending = &resolver->pending[resolver->pending_count++];

	pending->event = event;
	pending->thread = tasks_thread(&resolver->tasks, event->pid, event->tid);
	/* One worker gains nothing from a long queue, whose traces would leave the cache. */
	if (resolver->pending_count >=
	    MIN(PENDING_MAX, (2 * resolver->options.max_workers - 1) * WORKER_SHARE))
		resolver_settle(resolver);
}

/* The chores that go by the clock. */
static void resolver_review(struct resolver *resolver, bool is_last)
{
	resolver->reviewed = resolver->time;
	resolver_slice(resolver);
	tasks_expire(&resolver->tasks, resolver->time);
	symbols_review_guests(resolver->options.symbols, is_last);
	open_segments_review(&resolver->segments);
	symbols_collect(resolver->options.symbols);
}

/* The other readings of the same moment belong in the chunk too, so this waits for a later one. */
static void resolver_flush_if_due(struct resolver *resolver, uint64_t raw_time)
{
	if (!resolver->flush_after || raw_time <= resolver->flush_after)
		return;
	resolver->flush_after = 0;
	resolver_settle(resolver);
	resolver_flush(resolver);
}

void resolver_push(struct resolver *resolver, struct raw_batch *batch)
{
	uint64_t watermark = batch->watermark;

	order_push(&resolver->order, batch);
	for (const struct raw_event *event; (event = order_next(&resolver->order, watermark));) {
		resolver_flush_if_due(resolver, event->time);
		if (raw_kind_is_activity(event->kind))
			resolver_queue(resolver, event);
		else
			resolver_apply(resolver, event);
	}
	resolver_settle(resolver);
	if (watermark != UINT64_MAX) {
		resolver_flush_if_due(resolver, watermark);
		resolver_advance(resolver, watermark);
	}
	if (watermark == UINT64_MAX || resolver->time - resolver->reviewed >= REVIEW_INTERVAL)
		resolver_review(resolver, watermark == UINT64_MAX);
	while ((batch = order_take_spent(&resolver->order))) {
		if (resolver->options.recycle)
			resolver->options.recycle(resolver->options.context, batch);
		else
			raw_batch_destroy(batch);
	}
}

void resolver_flush(struct resolver *resolver)
{
	open_segments_flush(&resolver->segments, resolver->time);
}

struct name_job *resolver_take_job(struct resolver *resolver)
{
	struct open_segments *segments = &resolver->segments;

	if (segments->job)
		return NULL;
	vec_for_each(segment, &segments->closed)
		name_job_gather(&segments->job, *segment);
	name_job_gather(&segments->job, segments->current);
	return segments->job;
}

void resolver_finish_job(struct resolver *resolver, struct name_job *job)
{
	name_job_apply(job);
	name_job_destroy(job);
	resolver->segments.job = NULL;
}

bool resolver_wants_names(const struct resolver *resolver)
{
	vec_for_each(segment, &resolver->segments.closed)
		if (open_segment_wants_names(*segment))
			return true;
	return open_segment_wants_names(resolver->segments.current);
}

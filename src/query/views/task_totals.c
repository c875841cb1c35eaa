// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/task_totals.h"

#include "query/scan/scan.h"
#include "query/views/times.h"

/* Stands in the map for a thread that had ended before the window, or that began after it. */
static const struct thread_totals absent;

struct collector {
	struct task_totals *totals;
	const struct query *query;
	struct time_rate rate; /* of the event that unread time is estimated from */
	bool has_ended;	       /* the run has, so its last reading covers every living thread */
	struct map processes;
	VEC(struct process_totals *) all_processes;
	VEC(struct thread_totals *) all_threads;
	VEC(uint64_t) readings;		    /* when all threads were read, in order */
	VEC(struct thread_totals *) by_row; /* for one segment */
};

void load_add(struct load *sum, const struct load *part)
{
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->gil_weight += part->gil_weight;
	for (size_t i = 0; i < MODE_COUNT; i++)
		sum->modes[i] += part->modes[i];
	for (size_t i = 0; i < LOAD_TREND_STEPS; i++)
		sum->trend[i] += part->trend[i];
	sum->user += part->user;
	sum->kernel += part->kernel;
	sum->runnable += part->runnable;
	sum->blocked += part->blocked;
	sum->unsplit += part->unsplit;
	sum->unknown += part->unknown;
	sum->estimated_running += part->estimated_running;
	sum->estimated_waits += part->estimated_waits;
	sum->threads += part->threads;
	sum->has_running |= part->has_running;
	sum->has_waits |= part->has_waits;
}

bool load_is_incomplete(const struct load *load)
{
	return load->unknown > (load->user + load->kernel) / 10;
}

struct cell load_running(const struct load *load, uint64_t time)
{
	return (struct cell){ .count = time,
			      .set = load->has_running && !load_is_incomplete(load),
			      .estimate = load->estimated_running + load->unknown >
					  (load->user + load->kernel) / 100 };
}

/* Waits of an unknown kind are split as the known ones are. */
static struct cell load_wait(const struct load *load, uint64_t time)
{
	uint64_t known = load->runnable + load->blocked;

	return (struct cell){ .count = time + mul_div(load->unsplit, time, known),
			      .set = load->has_waits && !load_is_incomplete(load),
			      .estimate = load->estimated_waits + load->unsplit >
					  (load->user + load->kernel + known) / 100 };
}

struct cell load_runnable(const struct load *load)
{
	return load_wait(load, load->runnable);
}

struct cell load_blocked(const struct load *load)
{
	return load_wait(load, load->blocked);
}

static uint64_t task_totals_thread_id(const struct segment *segment, uint32_t thread)
{
	return key_identity(KEY_THREAD, segment, &(struct sample_row){ .thread = thread });
}

struct thread_totals *task_totals_thread(const struct task_totals *totals,
					 const struct segment *segment, uint32_t thread)
{
	struct thread_totals *found =
		map_get_pointer(&totals->threads, task_totals_thread_id(segment, thread));

	return found == &absent ? NULL : found;
}

static struct process_totals *
task_totals_add_process(struct collector *collector, const struct segment *segment, uint32_t thread)
{
	const struct process_row *row =
		&segment->rows.processes.at[segment->rows.threads.at[thread].process];
	uint64_t id = key_identity(KEY_PROCESS, segment, &(struct sample_row){ .thread = thread });
	struct process_totals *process = map_get_pointer(&collector->processes, id);

	if (process)
		return process;
	process = arena_alloc(&collector->totals->arena, sizeof(*process));
	*process = (struct process_totals){ .id = id,
					    .row = *row,
					    .name = row->name ? segment_text(segment, row->name)
							      : "[unknown]",
					    .arguments = segment_text(segment, row->arguments),
					    .cgroup = segment_text(segment, row->cgroup),
					    .vm = segment_text(segment, row->vm) };
	map_put_pointer(&collector->processes, id, process);
	map_put_pointer(&collector->totals->by_serial, row->serial, process);
	vec_push(&collector->all_processes, process);
	return process;
}

/* Newest rows first, since they have a task's final name and its end. */
static void task_totals_add_threads(struct collector *collector, const struct segment *segment)
{
	struct task_totals *totals = collector->totals;

	for (uint32_t index = (uint32_t)segment->rows.threads.count; index--;) {
		const struct thread_row *row = &segment->rows.threads.at[index];
		uint64_t id = task_totals_thread_id(segment, index);
		struct thread_totals *thread = map_get_pointer(&totals->threads, id);

		if (!thread && ((row->end && row->end < totals->window.from) ||
				row->start > totals->window.to)) {
			map_put_pointer(&totals->threads, id, &absent);
			continue;
		}
		if (!thread) {
			thread = arena_alloc(&totals->arena, sizeof(*thread));
			*thread = (struct thread_totals){ .id = id,
							  .row = *row,
							  .name = segment_text(segment, row->name),
							  .process = task_totals_add_process(
								  collector, segment, index) };
			thread->ends_selected =
				filter_takes_thread(collector->query->filter, segment, index);
			map_put_pointer(&totals->threads, id, thread);
			vec_push(&collector->all_threads, thread);
		}
		if (thread != &absent && !thread->is_selected)
			thread->is_selected =
				filter_takes_thread(collector->query->filter, segment, index);
	}
}

static void task_totals_enter(struct collector *collector, const struct segment *segment)
{
	collector->by_row.count = 0;
	vec_reserve(&collector->by_row, segment->rows.threads.count);
	for (uint32_t index = 0; index < segment->rows.threads.count; index++)
		vec_push(&collector->by_row, task_totals_thread(collector->totals, segment, index));
}

static void task_totals_add_readings(struct collector *collector, const struct segment *segment)
{
	struct filter kept = times_filter(collector->query);
	const struct filter *filter = &kept;

	task_totals_enter(collector, segment);
	vec_for_each(row, &segment->rows.task_times) {
		struct thread_totals *thread = collector->by_row.at[row->thread];

		if (!row->thread)
			vec_push(&collector->readings, row->time);
		if (!row->thread || !thread)
			continue;

		thread->is_read = true;
		thread->read_time += row->user + row->kernel;
		thread->read_until = MAX(thread->read_until, row->time);
		thread->load.user += times_part(filter, row->user, row->time, row->span);
		thread->load.kernel += times_part(filter, row->kernel, row->time, row->span);
		thread->load.runnable += times_part(filter, row->runnable, row->time, row->span);
	}
}

/* The last reading of all threads up to that time, or 0. */
static uint64_t task_totals_reading_before(const struct collector *collector, uint64_t time)
{
	size_t low = 0, high = collector->readings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (collector->readings.at[middle] <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? collector->readings.at[low - 1] : 0;
}

static bool task_totals_add_samples(struct collector *collector)
{
	struct task_totals *totals = collector->totals;
	struct scan scan;

	scan_init(&scan, collector->query, SCAN_PROCESSES);
	if (collector->query->extras.trends)
		scan.steps = (struct steps){ .window = totals->window, .count = LOAD_TREND_STEPS };
	while (scan_next_segment(&scan)) {
		task_totals_enter(collector, scan.segment);
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			struct thread_totals *thread = collector->by_row.at[sample->thread];

			totals->weight += scan.weight;
			if (!thread)
				continue;
			thread->load.samples += scan.samples;
			thread->load.weight += scan.weight;
			if (sample->flags & SAMPLE_HOLDS_GIL)
				thread->load.gil_weight += scan.weight;
			if (scan.steps.count)
				scan_spread(&scan, sample, thread->load.trend);
		}
	}
	return scan_finish(&scan);
}

/* Keeps in `by_row` the threads that `wants` chooses, and returns whether there are any. */
static bool task_totals_pick(struct collector *collector, const struct segment *segment,
			     bool (*wants)(const struct collector *, const struct thread_totals *,
					   const struct segment *))
{
	bool any = false;

	task_totals_enter(collector, segment);
	vec_for_each(thread, &collector->by_row) {
		if (*thread && !wants(collector, *thread, segment))
			*thread = NULL;
		any |= *thread != NULL;
	}
	return any;
}

static bool thread_is_in_vm(UNUSED const struct collector *collector,
			    const struct thread_totals *thread,
			    UNUSED const struct segment *segment)
{
	return thread->load.samples && *thread->process->vm;
}

static bool task_totals_add_modes(struct collector *collector)
{
	struct scan scan;

	scan_init(&scan, collector->query, SCAN_PROCESSES);
	while (scan_next_segment(&scan))
		if (task_totals_pick(collector, scan.segment, thread_is_in_vm))
			for (const struct sample_row *sample; (sample = scan_next(&scan));)
				if (collector->by_row.at[sample->thread])
					collector->by_row.at[sample->thread]
						->load.modes[sample->mode] += scan.weight;
	return scan_finish(&scan);
}

static bool thread_is_unread_in(const struct collector *collector,
				const struct thread_totals *thread, const struct segment *segment)
{
	return !thread->is_read ||
	       ((thread->row.end || !collector->has_ended) && thread->read_until < segment->end);
}

/* Times are a thread's whole time, so this takes its samples whatever the filter's terms are. */
static bool task_totals_add_unread(struct collector *collector)
{
	const struct filter *asked = collector->query->filter;
	struct filter filter = { .from = asked->from,
				 .to = asked->to,
				 .event = collector->rate.event + 1 };
	struct query query = *collector->query;
	struct scan scan;

	if (!collector->rate.known)
		return true;
	query.filter = &filter;
	scan_init(&scan, &query, SCAN_PROCESSES);
	while (scan_next_segment(&scan)) {
		if (!task_totals_pick(collector, scan.segment, thread_is_unread_in))
			continue;
		vec_for_each(thread, &collector->by_row)
			if (*thread && (*thread)->read_until)
				scan_split_at(&scan, (*thread)->read_until);
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			struct thread_totals *thread = collector->by_row.at[sample->thread];

			if (thread && (!thread->read_until || sample->time > thread->read_until))
				cpu_split_add(&thread->unread_weights, sample, scan.weight);
		}
	}
	return scan_finish(&scan);
}

/*
 * The CPU time after a thread's last reading, where its total was measured at its exit. Only
 * the split between user and kernel comes from samples. False if the window cuts that stretch.
 */
static bool task_totals_unread_by_clock(const struct collector *collector,
					struct thread_totals *thread)
{
	const struct thread_row *row = &thread->row;
	struct window window = collector->totals->window;
	uint64_t since = MAX(row->start, thread->read_until);
	uint64_t time =
		MIN(sub_or_zero(row->cpu_time, thread->read_time), sub_or_zero(row->end, since));
	uint64_t sampled = thread->unread.user + thread->unread.kernel;

	if (!row->cpu_time || row->start < collector->query->profile->start ||
	    since < window.from || row->end > window.to)
		return false;
	thread->unread.kernel = sampled ? mul_div(time, thread->unread.kernel, sampled)
					: (uint64_t)((double)time * collector->rate.kernel_share);
	thread->unread.user = sub_or_zero(time, thread->unread.kernel);
	return true;
}

/*
 * Readings miss a thread's last moments, since /proc forgets it when it ends, and the newest part
 * of an unfinished run. There its running time comes from the total measured at its exit, or its
 * samples, or its earlier pace. The rest is split as its earlier waits were.
 */
static void task_totals_finish_times(const struct collector *collector,
				     struct thread_totals *thread)
{
	struct window window = collector->totals->window;
	struct load *load = &thread->load;
	uint64_t from = MAX(thread->row.start, window.from);
	uint64_t read = CLAMP(thread->read_until, from, MAX(window.to, from));
	uint64_t end = thread->row.end ? thread->row.end : collector->has_ended ? 0 : window.to;
	uint64_t unread = sub_or_zero(MIN(end, window.to), read);

	load->threads = 1;
	load->has_running = load->has_waits = thread->is_read;
	if (thread->is_read)
		load->blocked =
			sub_or_zero(read - from, load->user + load->kernel + load->runnable);
	if (thread->is_read && !unread)
		return;
	thread->unread = time_rate_apply(&collector->rate, thread->unread_weights);
	if (!collector->rate.known)
		thread->unread = (struct cpu_split){ mul_div(unread, load->user, read - from),
						     mul_div(unread, load->kernel, read - from) };

	bool is_exact = task_totals_unread_by_clock(collector, thread);
	uint64_t ran = thread->unread.user + thread->unread.kernel,
		 waited = sub_or_zero(unread, ran);
	uint64_t runnable = mul_div(waited, load->runnable, load->runnable + load->blocked);

	load->user += thread->unread.user;
	load->kernel += thread->unread.kernel;
	load->has_running |= ran > 0;
	if (!is_exact)
		load->estimated_running = ran;
	if (!thread->is_read) {
		*(is_exact || collector->rate.known ? &load->unsplit : &load->unknown) = waited;
		return;
	}
	load->runnable += runnable;
	load->blocked += waited - runnable;
	load->estimated_waits = waited;
}

static int task_totals_compare_serials(const void *a, const void *b)
{
	return COMPARE((*(struct process_totals *const *)a)->row.serial,
		       (*(struct process_totals *const *)b)->row.serial);
}

/* A cgroup's run describes every process on the machine. The target's have samples or readings. */
static void task_totals_list(struct collector *collector)
{
	struct task_totals *totals = collector->totals;

	vec_for_each(thread, &collector->all_threads)
		(*thread)->process->is_target |= (*thread)->is_read || (*thread)->load.samples;
	vec_sort(&collector->all_processes, task_totals_compare_serials);
	vec_for_each(each, &collector->all_processes) {
		struct process_totals *process = *each;
		const struct process_totals *parent =
			map_get_pointer(&totals->by_serial, process->row.parent);

		process->is_target |= process->row.start && parent && parent->is_target;
	}
	vec_for_each(each, &collector->all_threads) {
		struct thread_totals *thread = *each;
		struct process_totals *process = thread->process;
		bool is_listed = thread->is_selected && !totals->times_are_wider &&
				 (thread->is_read || (thread->row.start && process->is_target));

		if (!is_listed && !thread->load.samples)
			continue;
		task_totals_finish_times(collector, thread);
		load_add(&process->load, &thread->load);
		thread->next = process->threads;
		process->threads = thread;
	}
	vec_for_each(process, &collector->all_processes)
		if ((*process)->threads)
			vec_push(&totals->processes, *process);
}

bool task_totals_collect(struct task_totals *totals, const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct filter *filter = query->filter;
	const struct event_type *type = query_event_type(query);
	uint32_t event;
	struct collector collector = { .totals = totals,
				       .query = query,
				       .has_ended = query_run(profile).flags & RUN_ENDED };

	*totals =
		(struct task_totals){ .window = query_window(query),
				      .weighs_time = type->on_cpu && type->unit == UNIT_NANOSECONDS,
				      .times_are_wider = filter_has(filter, FILTER_CPU) ||
							 filter_picks_samples(filter) ||
							 filter_has(filter, FILTER_WAIT) };
	if (time_rate_choose_event(query, &event))
		collector.rate = time_rate_of(query, event);
	for (size_t i = profile->segments.count; i--;)
		task_totals_add_threads(&collector, profile->segments.at[i]);
	vec_for_each(segment, &profile->segments)
		task_totals_add_readings(&collector, *segment);
	vec_for_each(each, &collector.all_threads) {
		struct thread_totals *thread = *each;
		uint64_t end = thread->row.end ? thread->row.end : UINT64_MAX;

		if (thread->is_read)
			thread->read_until = MAX(thread->read_until,
						 task_totals_reading_before(&collector, end));
	}

	bool finished = task_totals_add_samples(&collector) && task_totals_add_modes(&collector) &&
			task_totals_add_unread(&collector);

	if (finished)
		task_totals_list(&collector);
	map_deinit(&collector.processes);
	vec_free(&collector.all_processes);
	vec_free(&collector.all_threads);
	vec_free(&collector.readings);
	vec_free(&collector.by_row);
	return finished;
}

void task_totals_deinit(struct task_totals *totals)
{
	vec_free(&totals->processes);
	map_deinit(&totals->threads);
	map_deinit(&totals->by_serial);
	arena_deinit(&totals->arena);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/task_totals.h"

#include "query/scan/scan.h"
#include "query/views/times.h"

/* Stands in the map for a thread that had ended before the window, or that began after it. */
static const struct thread_totals absent;

struct collector {
	struct task_totals *totals;
	const struct query *query;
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
	for (size_t i = 0; i < MODE_COUNT; i++)
		sum->modes[i] += part->modes[i];
	for (size_t i = 0; i < LOAD_TREND_STEPS; i++)
		sum->trend[i] += part->trend[i];
	sum->user += part->user;
	sum->kernel += part->kernel;
	sum->runnable += part->runnable;
	sum->blocked += part->blocked;
	sum->estimated += part->estimated;
	sum->threads += part->threads;
	sum->has_running |= part->has_running;
	sum->has_waits |= part->has_waits;
}

struct cell load_cell(const struct load *load, uint64_t time, bool is_known)
{
	uint64_t all = load->user + load->kernel + load->runnable + load->blocked;

	return (struct cell){ .count = time,
			      .set = is_known,
			      .estimate = load->estimated > all / 100 };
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
	const struct filter *filter = collector->query->filter;

	task_totals_enter(collector, segment);
	vec_for_each(row, &segment->rows.task_times) {
		struct thread_totals *thread = collector->by_row.at[row->thread];

		if (!row->thread)
			vec_push(&collector->readings, row->time);
		if (!row->thread || !thread)
			continue;

		thread->is_read = true;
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
			if (scan.steps.count)
				scan_spread(&scan, sample, thread->load.trend);
		}
	}
	return scan_finish(&scan);
}

/* Keeps in `by_row` the threads whose samples' modes matter. Returns whether there are any. */
static bool task_totals_pick_for_modes(struct collector *collector, struct scan *scan)
{
	const struct segment *segment = scan->segment;
	bool any = false;

	task_totals_enter(collector, segment);
	vec_for_each(each, &collector->by_row) {
		const struct thread_totals *thread = *each;
		bool has_gap = thread && collector->totals->weighs_time &&
			       (!thread->is_read ||
				(thread->row.end && thread->read_until < segment->end));

		if (!thread || !thread->load.samples || !(has_gap || *thread->process->vm)) {
			*each = NULL;
			continue;
		}
		any = true;
		if (thread->read_until)
			scan_split_at(scan, thread->read_until);
	}
	return any;
}

static void task_totals_add_mode(struct thread_totals *thread, const struct sample_row *sample,
				 uint64_t weight)
{
	thread->load.modes[sample->mode] += weight;
	if (thread->read_until && sample->time <= thread->read_until)
		return;
	if (sample->mode == MODE_KERNEL || sample->mode == MODE_INTERRUPT)
		thread->unread_kernel += weight;
	else
		thread->unread_user += weight;
}

static bool task_totals_add_modes(struct collector *collector)
{
	struct scan scan;

	scan_init(&scan, collector->query, SCAN_PROCESSES);
	while (scan_next_segment(&scan))
		if (task_totals_pick_for_modes(collector, &scan))
			for (const struct sample_row *sample; (sample = scan_next(&scan));)
				if (collector->by_row.at[sample->thread])
					task_totals_add_mode(collector->by_row.at[sample->thread],
							     sample, scan.weight);
	return scan_finish(&scan);
}

/*
 * /proc forgets a thread when it ends. For its last moments, or all of a short life, samples stand
 * in for the running time, and the rest is split as its earlier waits were.
 */
static void task_totals_finish_times(const struct task_totals *totals, struct thread_totals *thread)
{
	struct load *load = &thread->load;
	uint64_t from = MAX(thread->row.start, totals->window.from);
	uint64_t read = CLAMP(thread->read_until, from, MAX(totals->window.to, from));
	uint64_t unread = sub_or_zero(MIN(thread->row.end, totals->window.to), read);

	load->threads = 1;
	load->has_running = load->has_waits = thread->is_read;
	if (thread->is_read)
		load->blocked =
			sub_or_zero(read - from, load->user + load->kernel + load->runnable);
	if (!totals->weighs_time || totals->times_are_wider || (thread->is_read && !unread))
		return;
	load->estimated = thread->unread_user + thread->unread_kernel;
	load->user += thread->unread_user;
	load->kernel += thread->unread_kernel;
	load->has_running |= load->estimated > 0;
	if (!thread->is_read)
		return;

	uint64_t waited = sub_or_zero(unread, load->estimated);
	uint64_t runnable = mul_div(waited, load->runnable, load->runnable + load->blocked);

	load->runnable += runnable;
	load->blocked += waited - runnable;
	load->estimated += waited;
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
		task_totals_finish_times(totals, thread);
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
	struct collector collector = { .totals = totals, .query = query };

	*totals =
		(struct task_totals){ .window = query_window(query),
				      .weighs_time = type->on_cpu && type->unit == UNIT_NANOSECONDS,
				      .times_are_wider = filter_has(filter, FILTER_CPU) ||
							 filter_has(filter, FILTER_FUNCTION) ||
							 filter_has(filter, FILTER_MODULE) ||
							 filter_has(filter, FILTER_WAIT) };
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

	bool finished = task_totals_add_samples(&collector) && task_totals_add_modes(&collector);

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

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/task_totals.h"

#include "query/scan/scan.h"
#include "query/views/strip.h"

/* Stands in the map for a thread that had ended before the window, or that began after it. */
static const struct census_thread absent;

struct taking {
	struct census *census;
	const struct query *query;
	struct map processes;
	VEC(struct census_process *) all_processes;
	VEC(struct census_thread *) all_threads;
	VEC(uint64_t) readings;		    /* when all threads were read, in order */
	VEC(struct census_thread *) by_row; /* for one segment */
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
	sum->guessed += part->guessed;
	sum->threads += part->threads;
	sum->has_running |= part->has_running;
	sum->has_waits |= part->has_waits;
}

struct cell load_cell(const struct load *load, uint64_t time, bool is_known)
{
	uint64_t all = load->user + load->kernel + load->runnable + load->blocked;

	return (struct cell){ .count = time,
			      .set = is_known,
			      .estimate = load->guessed > all / 100 };
}

static uint64_t census_thread_id(const struct segment *segment, uint32_t thread)
{
	return key_identity(KEY_THREAD, segment, &(struct sample_row){ .thread = thread });
}

struct census_thread *census_thread(const struct census *census, const struct segment *segment,
				    uint32_t thread)
{
	struct census_thread *found =
		map_get_pointer(&census->threads, census_thread_id(segment, thread));

	return found == &absent ? NULL : found;
}

static struct census_process *census_add_process(struct taking *taking,
						 const struct segment *segment, uint32_t thread)
{
	const struct process_row *row =
		&segment->rows.processes.at[segment->rows.threads.at[thread].process];
	uint64_t id = key_identity(KEY_PROCESS, segment, &(struct sample_row){ .thread = thread });
	struct census_process *process = map_get_pointer(&taking->processes, id);

	if (process)
		return process;
	process = arena_alloc(&taking->census->arena, sizeof(*process));
	*process = (struct census_process){ .id = id,
					    .row = *row,
					    .name = row->name ? segment_text(segment, row->name)
							      : "[unknown]",
					    .arguments = segment_text(segment, row->arguments),
					    .cgroup = segment_text(segment, row->cgroup),
					    .vm = segment_text(segment, row->vm) };
	map_put_pointer(&taking->processes, id, process);
	map_put_pointer(&taking->census->by_serial, row->serial, process);
	vec_push(&taking->all_processes, process);
	return process;
}

/* Newest rows first, as those have the last word on names and ends. */
static void census_add_threads(struct taking *taking, const struct segment *segment)
{
	struct census *census = taking->census;

	for (uint32_t index = (uint32_t)segment->rows.threads.count; index--;) {
		const struct thread_row *row = &segment->rows.threads.at[index];
		uint64_t id = census_thread_id(segment, index);
		struct census_thread *thread = map_get_pointer(&census->threads, id);

		if (!thread && ((row->end && row->end < census->window.from) ||
				row->start > census->window.to)) {
			map_put_pointer(&census->threads, id, &absent);
			continue;
		}
		if (!thread) {
			thread = arena_alloc(&census->arena, sizeof(*thread));
			*thread = (struct census_thread){ .id = id,
							  .row = *row,
							  .name = segment_text(segment, row->name),
							  .process = census_add_process(
								  taking, segment, index) };
			map_put_pointer(&census->threads, id, thread);
			vec_push(&taking->all_threads, thread);
		}
		if (thread != &absent && !thread->is_selected)
			thread->is_selected =
				filter_takes_thread(taking->query->filter, segment, index);
	}
}

static void census_enter(struct taking *taking, const struct segment *segment)
{
	taking->by_row.count = 0;
	vec_reserve(&taking->by_row, segment->rows.threads.count);
	for (uint32_t index = 0; index < segment->rows.threads.count; index++)
		vec_push(&taking->by_row, census_thread(taking->census, segment, index));
}

static void census_add_readings(struct taking *taking, const struct segment *segment)
{
	census_enter(taking, segment);
	vec_for_each(row, &segment->rows.task_times) {
		struct census_thread *thread = taking->by_row.at[row->thread];

		if (!row->thread)
			vec_push(&taking->readings, row->time);
		if (!row->thread || !thread)
			continue;

		uint64_t overlap = filter_overlap(taking->query->filter, row->time, row->span);

		thread->is_read = true;
		thread->read_until = MAX(thread->read_until, row->time);
		if (!overlap)
			continue;
		thread->load.user += mul_div(row->user, overlap, row->span);
		thread->load.kernel += mul_div(row->kernel, overlap, row->span);
		thread->load.runnable += mul_div(row->runnable, overlap, row->span);
	}
}

/* The last reading of all threads up to that time, or 0. */
static uint64_t census_reading_before(const struct taking *taking, uint64_t time)
{
	size_t low = 0, high = taking->readings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (taking->readings.at[middle] <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? taking->readings.at[low - 1] : 0;
}

static bool census_add_samples(struct taking *taking)
{
	struct census *census = taking->census;
	struct scan scan;

	scan_init(&scan, taking->query, SCAN_PROCESSES);
	if (taking->query->on_screen)
		scan.steps = (struct steps){ .window = census->window, .count = LOAD_TREND_STEPS };
	while (scan_next_segment(&scan)) {
		census_enter(taking, scan.segment);
		for (const struct sample_row *sample; (sample = scan_next(&scan));) {
			struct census_thread *thread = taking->by_row.at[sample->thread];

			census->weight += scan.weight;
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
static bool census_pick_for_modes(struct taking *taking, struct scan *scan)
{
	const struct segment *segment = scan->segment;
	bool any = false;

	census_enter(taking, segment);
	vec_for_each(each, &taking->by_row) {
		const struct census_thread *thread = *each;
		bool has_gap = thread && taking->census->weighs_time &&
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

static void census_add_mode(struct census_thread *thread, const struct sample_row *sample,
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

static bool census_add_modes(struct taking *taking)
{
	struct scan scan;

	scan_init(&scan, taking->query, SCAN_PROCESSES);
	while (scan_next_segment(&scan))
		if (census_pick_for_modes(taking, &scan))
			for (const struct sample_row *sample; (sample = scan_next(&scan));)
				if (taking->by_row.at[sample->thread])
					census_add_mode(taking->by_row.at[sample->thread], sample,
							scan.weight);
	return scan_finish(&scan);
}

/*
 * /proc forgets a thread when it ends. For its last moments, or all of a short life, samples stand
 * in for the running time, and the rest is split as its earlier waits were.
 */
static void census_finish_times(const struct census *census, struct census_thread *thread)
{
	struct load *load = &thread->load;
	uint64_t from = MAX(thread->row.start, census->window.from);
	uint64_t read = CLAMP(thread->read_until, from, MAX(census->window.to, from));
	uint64_t unread = sub_or_zero(MIN(thread->row.end, census->window.to), read);

	load->threads = 1;
	load->has_running = load->has_waits = thread->is_read;
	if (thread->is_read)
		load->blocked =
			sub_or_zero(read - from, load->user + load->kernel + load->runnable);
	if (!census->weighs_time || census->times_are_wider || (thread->is_read && !unread))
		return;
	load->guessed = thread->unread_user + thread->unread_kernel;
	load->user += thread->unread_user;
	load->kernel += thread->unread_kernel;
	load->has_running |= load->guessed > 0;
	if (!thread->is_read)
		return;

	uint64_t waited = sub_or_zero(unread, load->guessed);
	uint64_t runnable = mul_div(waited, load->runnable, load->runnable + load->blocked);

	load->runnable += runnable;
	load->blocked += waited - runnable;
	load->guessed += waited;
}

static int census_compare_serials(const void *a, const void *b)
{
	return COMPARE((*(struct census_process *const *)a)->row.serial,
		       (*(struct census_process *const *)b)->row.serial);
}

/* A cgroup's run describes every process on the machine. The target's have samples or readings. */
static void census_list(struct taking *taking)
{
	struct census *census = taking->census;

	vec_for_each(thread, &taking->all_threads)
		(*thread)->process->is_target |= (*thread)->is_read || (*thread)->load.samples;
	vec_sort(&taking->all_processes, census_compare_serials);
	vec_for_each(each, &taking->all_processes) {
		struct census_process *process = *each;
		const struct census_process *parent =
			map_get_pointer(&census->by_serial, process->row.parent);

		process->is_target |= process->row.start && parent && parent->is_target;
	}
	vec_for_each(each, &taking->all_threads) {
		struct census_thread *thread = *each;
		struct census_process *process = thread->process;
		bool is_listed = thread->is_selected && !census->times_are_wider &&
				 (thread->is_read || (thread->row.start && process->is_target));

		if (!is_listed && !thread->load.samples)
			continue;
		census_finish_times(census, thread);
		load_add(&process->load, &thread->load);
		thread->next = process->threads;
		process->threads = thread;
	}
	vec_for_each(process, &taking->all_processes)
		if ((*process)->threads)
			vec_push(&census->processes, *process);
}

bool census_take(struct census *census, const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct filter *filter = query->filter;
	uint32_t flags = query_event_row(profile, query_event(query)).flags;
	struct taking taking = { .census = census, .query = query };

	*census = (struct census){ .window = query_window(query),
				   .weighs_time =
					   (flags & (EVENT_TIME | EVENT_OFF_CPU)) == EVENT_TIME,
				   .times_are_wider = filter_has(filter, FILTER_CPU) ||
						      filter_has(filter, FILTER_FUNCTION) ||
						      filter_has(filter, FILTER_MODULE) ||
						      filter_has(filter, FILTER_WAIT) };
	for (size_t i = profile->segments.count; i--;)
		census_add_threads(&taking, profile->segments.at[i]);
	vec_for_each(segment, &profile->segments)
		census_add_readings(&taking, *segment);
	vec_for_each(each, &taking.all_threads) {
		struct census_thread *thread = *each;
		uint64_t end = thread->row.end ? thread->row.end : UINT64_MAX;

		if (thread->is_read)
			thread->read_until =
				MAX(thread->read_until, census_reading_before(&taking, end));
	}

	bool finished = census_add_samples(&taking) && census_add_modes(&taking);

	if (finished)
		census_list(&taking);
	map_deinit(&taking.processes);
	vec_free(&taking.all_processes);
	vec_free(&taking.all_threads);
	vec_free(&taking.readings);
	vec_free(&taking.by_row);
	return finished;
}

void census_deinit(struct census *census)
{
	vec_free(&census->processes);
	map_deinit(&census->threads);
	map_deinit(&census->by_serial);
	arena_deinit(&census->arena);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/times.h"

#include "base/clock.h"
#include "query/views/task_totals.h"

#define LONGEST_TICK (10 * MSEC)

static void times_add(struct times *times, const struct filter *filter, uint64_t time,
		      uint64_t span, uint64_t user, uint64_t kernel)
{
	if (filter_overlap(filter, time, span)) {
		uint64_t from = MAX(sub_or_zero(time, span), filter->from);

		times->covered.from = times->known ? MIN(times->covered.from, from) : from;
		times->covered.to =
			MAX(times->covered.to, filter->to ? MIN(time, filter->to) : time);
		times->known = true;
	}
	times->user += times_part(filter, user, time, span);
	times->kernel += times_part(filter, kernel, time, span);
}

static void times_add_tasks(struct times *times, const struct filter *filter,
			    const struct segment *segment)
{
	AUTO_FREE bool *taken = mem_alloc(segment->rows.threads.count, sizeof(*taken));

	for (uint32_t thread = 0; thread < segment->rows.threads.count; thread++)
		taken[thread] = filter_takes_thread(filter, segment, thread);
	vec_for_each(row, &segment->rows.task_times)
		if (taken[row->thread])
			times_add(times, filter, row->time, row->span, row->user, row->kernel);
}

static void times_add_cpus(struct times *times, const struct filter *filter,
			   const struct segment *segment)
{
	vec_for_each(row, &segment->rows.cpu_times)
		if (filter_takes_cpu(filter, row->cpu))
			times_add(times, filter, row->time, row->span, row->user + row->guest,
				  row->kernel + row->interrupt);
}

struct times times_read(const struct query *query)
{
	struct filter kept = times_filter(query);
	const struct filter *filter = &kept;
	bool of_tasks = filter_picks_tasks(filter), of_cpus = filter_has(filter, FILTER_CPU);
	struct times times = { 0 };

	/* No reading says how long a given task ran on a given CPU. */
	if (of_cpus && (of_tasks || !(query_run(query->profile).flags & RUN_SYSTEM_WIDE)))
		return times;
	vec_for_each(at, &query->profile->segments) {
		const struct segment *segment = *at;

		if (!times_reach(filter, segment))
			continue;
		if (of_tasks)
			times_add_tasks(&times, filter, segment);
		else if (of_cpus)
			times_add_cpus(&times, filter, segment);
		else
			vec_for_each(row, &segment->rows.usage)
				times_add(&times, filter, row->time, row->span, row->user,
					  row->kernel);
	}
	return times;
}

/* The filter's terms about tasks and CPUs. They are shared: free only the list of them. */
static struct filter times_without_stack_terms(const struct filter *filter)
{
	struct filter plain = { .from = filter->from, .to = filter->to, .event = filter->event };

	vec_for_each(term, &filter->terms) {
		struct filter one = { .terms = { .at = term, .count = 1 } };

		if (term->kind == FILTER_CPU || filter_picks_tasks(&one))
			vec_push(&plain.terms, *term);
	}
	return plain;
}

static struct cpu_split times_unread_by_tasks(const struct query *query, bool *is_incomplete)
{
	struct load all = { 0 };
	struct cpu_split unread = { 0 };
	struct task_totals totals;

	task_totals_collect(&totals, query);
	vec_for_each(process, &totals.processes) {
		for (const struct thread_totals *thread = (*process)->threads; thread;
		     thread = thread->next) {
			if (!thread->ends_selected)
				continue;
			load_add(&all, &thread->load);
			unread.user += thread->unread.user;
			unread.kernel += thread->unread.kernel;
		}
	}
	*is_incomplete = load_is_incomplete(&all);
	task_totals_deinit(&totals);
	return unread;
}

/* From the samples since the last reading; or at the earlier pace, if no event follows time. */
static struct cpu_split times_unread_since(const struct query *query, const struct times *read)
{
	uint64_t span = read->covered.to - read->covered.from;
	uint64_t since = sub_or_zero(query_window(query).to, read->covered.to);
	struct filter newest = *query->filter;
	uint32_t event;

	if (query_run(query->profile).flags & RUN_ENDED || !since)
		return (struct cpu_split){ 0 };
	if (!time_rate_choose_event(query, &event))
		return (struct cpu_split){ mul_div(since, read->user, span),
					   mul_div(since, read->kernel, span) };
	newest.from = read->covered.to;
	newest.event = event + 1;

	struct time_rate rate = time_rate_of(query, event);

	return time_rate_apply(&rate, cpu_split_of_samples(&(struct query){
					      .profile = query->profile, .filter = &newest }));
}

/* The CPU time of the threads that ended in the window, and may have met no scheduler tick. */
static uint64_t times_of_tickless_threads(const struct query *query)
{
	CLEANUP(map_deinit) struct map counted = { 0 };
	uint64_t sum = 0;

	vec_for_each(segment, &query->profile->segments) {
		vec_for_each(thread, &(*segment)->rows.threads) {
			if (!thread->cpu_time || thread->cpu_time >= LONGEST_TICK ||
			    !filter_takes_time(query->filter, thread->end) ||
			    map_get(&counted, thread->serial) ||
			    !filter_takes_thread(query->filter, *segment, thread->id))
				continue;
			map_put(&counted, thread->serial, 1);
			sum += thread->cpu_time;
		}
	}
	return sum;
}

static bool times_has_losses(const struct profile *profile)
{
	vec_for_each(segment, &profile->segments)
		vec_for_each(loss, &(*segment)->rows.losses)
			if (loss_is_of_samples(loss->cause) || loss->cause == LOSS_THROTTLED)
				return true;
	return false;
}

/*
 * The kernel splits a task's time by its ticks, and calls it all user time if there was none. Where
 * a clock sampled user mode alone, the part of that time which has no samples was the kernel's.
 */
static void times_correct_split(struct times *times, const struct query *query)
{
	struct filter filter = *query->filter;
	struct query clock = { .profile = query->profile, .filter = &filter };
	uint32_t event;

	if (!(query_run(query->profile).flags & RUN_NO_KERNEL) ||
	    !time_rate_choose_event(query, &event))
		return;
	filter.event = event + 1;

	uint64_t doubtful = times_of_tickless_threads(query);

	if (doubtful <= times->user / 20 || query_event_type(&clock)->unit != UNIT_NANOSECONDS ||
	    times_has_losses(query->profile))
		return;

	uint64_t moved = MIN(doubtful, sub_or_zero(times->user, cpu_split_of_samples(&clock).user));

	times->user -= moved;
	times->kernel += moved;
	times->estimated += moved;
}

struct times times_of(const struct query *query)
{
	struct times times = times_read(query);
	struct filter filter = times_without_stack_terms(query->filter);
	struct query plain = { .profile = query->profile, .filter = &filter };
	struct filter window = { .from = filter.from, .to = filter.to };
	/* A selected thread may have no reading of its own. */
	struct times run =
		times_read(&(struct query){ .profile = query->profile, .filter = &window });
	struct cpu_split unread = { 0 };
	bool is_incomplete = false;

	if (filter_has(&filter, FILTER_CPU)) {
		if (times.known)
			unread = times_unread_since(&plain, &times);
	} else if (run.known) {
		unread = filter_picks_tasks(&filter) ? times_unread_by_tasks(&plain, &is_incomplete)
						     : times_unread_since(&plain, &run);
	}
	times.user += unread.user;
	times.kernel += unread.kernel;
	times.estimated = unread.user + unread.kernel;
	times.known = (times.known || times.estimated) && !is_incomplete;
	if (times.known)
		times_correct_split(&times, &plain);
	vec_free(&filter.terms);
	return times;
}

uint64_t times_runnable(const struct query *query)
{
	struct filter kept = times_filter(query);
	const struct filter *filter = &kept;
	uint64_t sum = 0;

	vec_for_each(segment, &query->profile->segments) {
		if (!times_reach(filter, *segment))
			continue;
		vec_for_each(row, &(*segment)->rows.task_times)
			if (row->runnable && filter_takes_thread(filter, *segment, row->thread))
				sum += times_part(filter, row->runnable, row->time, row->span);
	}
	return sum;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/times.h"

#include "query/views/task_totals.h"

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

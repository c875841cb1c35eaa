// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/times.h"

static void times_add(struct times *times, const struct filter *filter, uint64_t time,
		      uint64_t span, uint64_t user, uint64_t kernel)
{
	times->known |= filter_overlap(filter, time, span) != 0;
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

struct times times_of(const struct query *query)
{
	const struct filter *filter = query->filter;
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

uint64_t times_runnable(const struct query *query)
{
	const struct filter *filter = query->filter;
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

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/timeline.h"

#include "query/scan/cache.h"

enum {
	FEW_SAMPLES = 100000, /* so few are read one by one at any zoom */
};

struct building {
	struct timeline *timeline;
	struct bins bins;
	VEC(uint32_t) places; /* by the segment's thread: as in timeline->places, or 0 */
};

void timeline_destroy(struct timeline *timeline)
{
	if (!timeline)
		return;
	vec_for_each(thread, &timeline->threads) {
		for (size_t level = 0; level < SPAN_LEVELS; level++)
			binned_deinit(&thread->levels[level]);
		vec_free(&thread->wakeups);
	}
	vec_free(&timeline->threads);
	map_deinit(&timeline->places);
	arena_deinit(&timeline->arena);
	free(timeline->running);
	free(timeline->runnable);
	free(timeline);
}

const struct timeline_thread *timeline_find(const struct timeline *timeline, uint64_t serial)
{
	uint64_t place = map_get(&timeline->places, serial);

	return place ? &timeline->threads.at[place - 1] : NULL;
}

const char *timeline_caveat(const struct span_events *events)
{
	if (!events->period && events->running >= 0)
		return "These samples do not measure time, so each is only a mark.";
	if (events->waits < 0)
		return "Without --off-cpu, a gap may be blocked, runnable or unsampled time.";
	return NULL;
}

static void set_name(struct timeline *timeline, const char **name, const char *text)
{
	if (!*name || strcmp(*name, text) != 0)
		*name = arena_strdup(&timeline->arena, text);
}

/* A thread goes by its last name, so a process that has run exec goes by its program's. */
static uint32_t add_thread(struct timeline *timeline, const struct segment *segment,
			   const struct thread_row *row, uint64_t end)
{
	const struct process_row *process = &segment->rows.processes.at[row->process];
	size_t place = map_get(&timeline->places, row->serial);

	if (!place) {
		vec_push(&timeline->threads, (struct timeline_thread){ .serial = row->serial });
		map_put(&timeline->places, row->serial, place = timeline->threads.count);
	}

	struct timeline_thread *thread = &timeline->threads.at[place - 1];

	thread->process = process->serial;
	thread->tid = row->tid;
	thread->pid = process->pid;
	thread->start = row->start;
	thread->end = MAX(thread->end, end);
	set_name(timeline, &thread->name, segment_text(segment, row->name));
	set_name(timeline, &thread->process_name, segment_text(segment, process->name));
	return (uint32_t)place;
}

static void add_threads(struct building *building, const struct filter *filter,
			const struct segment *segment)
{
	struct window window = building->timeline->window;
	CLEANUP(map_deinit) struct map ends = { 0 };

	/* Of the rows of one thread, only the last has its end. */
	vec_for_each(row, &segment->rows.threads)
		if (row->end)
			map_put(&ends, row->serial, row->end);
	building->places.count = 0;
	vec_extend(&building->places, segment->rows.threads.count);
	for (uint32_t id = 1; id < segment->rows.threads.count; id++) {
		const struct thread_row *row = &segment->rows.threads.at[id];
		uint64_t end = map_get(&ends, row->serial);

		if (row->start < window.to && (!end || end >= window.from) &&
		    filter_takes_thread(filter, segment, id))
			building->places.at[id] = add_thread(building->timeline, segment, row, end);
	}
}

static struct timeline_thread *thread_at(const struct building *building, uint32_t id)
{
	uint32_t place = building->places.at[id];

	return place ? &building->timeline->threads.at[place - 1] : NULL;
}

static void take_span(void *context, const struct span *span, const struct sample_row *sample,
		      unsigned level)
{
	struct building *building = context;
	struct timeline_thread *thread = thread_at(building, sample->thread);

	if (thread)
		bins_add(&building->bins, &thread->levels[level], span);
}

static void take_overview(struct building *building, const struct overview *overview)
{
	vec_for_each(part, &overview->threads) {
		struct timeline_thread *thread = thread_at(building, part->thread);

		if (!thread)
			continue;
		vec_for_each(span, &part->binned.spans)
			bins_add(&building->bins, &thread->levels[part->level], span);
	}
}

static void take_wakeups(struct building *building, const struct segment *segment)
{
	struct window window = building->timeline->window;

	vec_for_each(wakeup, &segment->rows.wakeups) {
		struct timeline_thread *waker = thread_at(building, wakeup->waker);

		if (waker && wakeup->cause == WAKEUP_TASK && wakeup->time >= window.from &&
		    wakeup->time < window.to && waker->wakeups.count <= building->timeline->columns)
			vec_push(&waker->wakeups, wakeup->time);
	}
}

static void spread(const struct timeline *timeline, const struct span *span, uint64_t *times)
{
	size_t first = timeline_column(timeline, span->from);
	size_t last = MAX(timeline_column(timeline, sub_or_zero(span->to, 1)), first);

	for (size_t column = first; column <= last; column++)
		times[column] += span->time / (last - first + 1);
}

static void finish_thread(struct building *building, struct timeline_thread *thread,
			  bool has_all_wakeups)
{
	struct window active = { UINT64_MAX, 0 };

	for (size_t level = 0; level < SPAN_LEVELS; level++) {
		bins_close(&building->bins, &thread->levels[level]);
		vec_for_each(span, &thread->levels[level].spans) {
			active = (struct window){ MIN(active.from, span->from),
						  MAX(active.to, span->to) };
			if (span->state == WAIT_CPU)
				spread(building->timeline, span, building->timeline->runnable);
			if (span->state != SPAN_RUNNING)
				continue;
			thread->running += span->time;
			spread(building->timeline, span, building->timeline->running);
		}
	}
	if (active.to)
		thread->active = active;
	if (!has_all_wakeups)
		vec_free(&thread->wakeups);
}

static bool has_many_samples(const struct query *query)
{
	struct span_events events = span_events_of(query);
	size_t samples = 0;

	vec_for_each(segment, &query->profile->segments)
		if (overview_touches(*segment, &events, query_window(query)))
			samples += cache_of(*segment)->counted;
	return samples > FEW_SAMPLES;
}

bool timeline_prepare(const struct query *query, struct overviews *overviews)
{
	return !has_many_samples(query) || overviews_update(overviews, query, UINT64_MAX);
}

static bool timeline_fill(struct timeline *timeline, const struct query *query,
			  struct overviews *overviews)
{
	const struct profile *profile = query->profile;
	struct building building = { timeline, .bins = { .window = timeline->window,
							 .step = timeline->step } };
	bool is_large = has_many_samples(query), has_all_wakeups = true;
	struct span_reader reader;

	if (is_large && !overviews_update(overviews, query, timeline->step))
		return false;
	span_reader_init(&reader, query, &overviews->labels);
	for (size_t i = 0; i < profile->segments.count; i++) {
		const struct segment *segment = profile->segments.at[i];

		if (!overview_touches(segment, &timeline->events, timeline->window))
			continue;
		add_threads(&building, query->filter, segment);
		if (is_large && overview_step(segment, &timeline->events) <= timeline->step) {
			take_overview(&building, overviews_find(overviews, segment));
			has_all_wakeups = false;
		} else if (span_reader_enter(&reader, i)) {
			span_reader_read(&reader, take_span, &building);
			take_wakeups(&building, segment);
		}
	}
	vec_for_each(thread, &timeline->threads)
		finish_thread(&building, thread, has_all_wakeups);
	bins_deinit(&building.bins);
	vec_free(&building.places);
	return span_reader_finish(&reader);
}

struct timeline *timeline_build(const struct query *query, size_t columns,
				struct overviews *overviews)
{
	struct timeline *timeline = mem_new(struct timeline);
	struct window window = query_window(query);

	columns = MAX(columns, 1);
	*timeline = (struct timeline){
		.window = window,
		.step = MAX(howmany(window.to - window.from, columns), 1),
		.columns = columns,
		.events = span_events_of(query),
		.labels = &overviews->labels,
		.running = mem_alloc(columns, sizeof(uint64_t)),
		.runnable = mem_alloc(columns, sizeof(uint64_t)),
	};
	vec_for_each(segment, &query->profile->segments)
		vec_for_each(thread, &(*segment)->rows.threads)
			timeline->ended += thread->end != 0;
	if (timeline_fill(timeline, query, overviews))
		return timeline;
	timeline_destroy(timeline);
	return NULL;
}

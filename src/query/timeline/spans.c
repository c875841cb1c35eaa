// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/spans.h"

#include "base/clock.h"
#include "profile/domain.h"
#include "query/views/time_rate.h"

/* The length of a sample of an event that does not measure time, such as a page fault. */
#define INSTANT USEC

struct thread_progress {
	uint64_t until;	 /* the end of its last span, or its start */
	uint32_t label;	 /* of that span, if it was running */
	uint32_t wakeup; /* its next in this segment, plus 1 */
	bool is_woken;	 /* its open wait is now one for a CPU */
};

void span_labels_deinit(struct span_labels *labels)
{
	vec_free(&labels->all);
	map_deinit(&labels->ids);
	arena_deinit(&labels->arena);
}

static uint32_t span_labels_add(struct span_labels *labels, const struct site *site)
{
	uint64_t key = site_function_id(site->module, site->function);
	uint32_t id = (uint32_t)map_get(&labels->ids, key);

	if (id)
		return id;
	id = (uint32_t)labels->all.count;
	vec_push(&labels->all, (struct span_label){ arena_strdup(&labels->arena, site->function),
						    arena_strdup(&labels->arena, site->module) });
	map_put(&labels->ids, key, id);
	return id;
}

const char *span_task_title(struct arena *arena, const char *name, uint32_t id)
{
	AUTO_FREE char *title = pid_is_domain(id)
					? mem_printf("%s (domain %u)", name, domain_of_pid(id))
					: mem_printf("%s (%u)", name, id);

	return arena_strdup(arena, title);
}

const char *span_state_name(unsigned state)
{
	switch (state) {
	case SPAN_RUNNING:
		return "running";
	case WAIT_CPU:
		return "runnable";
	case SPAN_CALL:
		return "call";
	default:
		return key_wait_name(state);
	}
}

struct span_events span_events_of(const struct query *query)
{
	struct span_events events = { -1, -1, -1, 0 };
	uint32_t clock;

	for (int event = EVENTS_MAX; event--;) {
		struct event_row row = query_event_row(query->profile, (uint32_t)event);
		const struct event_type *type = event_type_of(row.flags);

		if (type == &event_type_off_cpu)
			events.waits = event;
		else if (type == &event_type_calls)
			events.calls = event;
		else if (row.name && type->on_cpu)
			events.running = event;
	}
	if (time_rate_choose_event(query, &clock))
		events.running = (int)clock;
	if (events.running < 0 ||
	    !event_name_counts_time(query_event_name(query->profile, (uint32_t)events.running)))
		return events;

	struct event_row row = query_event_row(query->profile, (uint32_t)events.running);

	if (row.frequency)
		events.period = SEC / row.frequency;
	else if (row.flags & EVENT_TIME)
		events.period = row.period ?: MSEC;
	return events;
}

/* Whether the filter keeps some of a thread's samples and drops others. */
static bool filter_leaves_gaps(const struct filter *filter)
{
	vec_for_each(term, &filter->terms)
		if (term->kind != FILTER_HIDE && term->kind != FILTER_HIDE_MODULE &&
		    !filter_picks_tasks(&(struct filter){ .terms = { term, 1, 1 } }))
			return true;
	return false;
}

void span_reader_init(struct span_reader *reader, const struct query *query,
		      struct span_labels *labels)
{
	*reader = (struct span_reader){ .events = span_events_of(query),
					.query = *query,
					.filter = *query->filter,
					.labels = labels };

	uint64_t period = reader->events.period;

	/* A sample stands for the time before it, and samples come a little early or late. */
	reader->filter.from = sub_or_zero(reader->filter.from, 3 * period);
	if (reader->filter.to)
		reader->filter.to += MIN(3 * period + INSTANT, UINT64_MAX - reader->filter.to);
	reader->sample_gap = period / 4;
	/* Between two waits a thread ran. In a longer gap it would have been sampled. */
	if (reader->events.waits >= 0 && !filter_leaves_gaps(query->filter)) {
		reader->sample_gap = period;
		reader->wait_gap = 2 * period;
	}
	reader->query.filter = &reader->filter;
	if (!labels->all.count)
		vec_push(&labels->all, (struct span_label){ "", "" });
	scan_init(&reader->scan, &reader->query, SCAN_ALL_EVENTS | SCAN_PATHS);
}

bool span_reader_finish(struct span_reader *reader)
{
	waiters_deinit(&reader->waiters);
	map_deinit(&reader->places);
	vec_free(&reader->threads);
	vec_free(&reader->site_labels);
	vec_free(&reader->thread_places);
	vec_free(&reader->stack_labels);
	vec_free(&reader->next_wakeups);
	return scan_finish(&reader->scan);
}

static struct thread_progress *progress_of(struct span_reader *reader, uint32_t thread)
{
	uint32_t *place = &reader->thread_places.at[thread];

	if (!*place) {
		const struct thread_row *row = &reader->scan.segment->rows.threads.at[thread];

		*place = (uint32_t)map_get(&reader->places, row->serial);
		if (!*place) {
			vec_push(&reader->threads, (struct thread_progress){ .until = row->start });
			*place = (uint32_t)reader->threads.count;
			map_put(&reader->places, row->serial, *place);
		}
	}
	return &reader->threads.at[*place - 1];
}

/* Links the wakeups of each thread, oldest first. */
static void link_wakeups(struct span_reader *reader)
{
	const struct segment *segment = reader->scan.segment;

	vec_for_each(thread, &reader->threads)
		thread->wakeup = 0;
	reader->next_wakeups.count = 0;
	vec_extend(&reader->next_wakeups, segment->rows.wakeups.count);
	for (size_t i = segment->rows.wakeups.count; i--;) {
		struct thread_progress *thread =
			progress_of(reader, segment->rows.wakeups.at[i].thread);

		reader->next_wakeups.at[i] = thread->wakeup;
		thread->wakeup = (uint32_t)i + 1;
	}
}

bool span_reader_enter(struct span_reader *reader, size_t index)
{
	struct scan *scan = &reader->scan;

	if (scan->cancelled)
		return false;
	if (scan_trim_paths(scan))
		reader->waiters.by_path.count = 0;
	if (!scan_enter_segment(scan, index))
		return false;
	reader->thread_places.count = reader->stack_labels.count = 0;
	vec_extend(&reader->thread_places, scan->segment->rows.threads.count);
	vec_extend(&reader->stack_labels, scan->segment->rows.stacks.count);
	vec_extend(&reader->site_labels, scan->paths->sites.count - reader->site_labels.count);
	link_wakeups(reader);
	return true;
}

static uint32_t site_label(struct span_reader *reader, uint32_t site)
{
	uint32_t *label = &reader->site_labels.at[site];

	if (!*label)
		*label = span_labels_add(reader->labels, &reader->scan.paths->sites.at[site]);
	return *label;
}

static void read_sample(struct span_reader *reader, const struct sample_row *sample,
			span_sink *sink, void *context, uint64_t length)
{
	struct thread_progress *thread = progress_of(reader, sample->thread);
	uint32_t *label = &reader->stack_labels.at[sample->stack];
	uint64_t from = sub_or_zero(sample->time, length);

	if (!*label)
		*label = site_label(
			reader, scan_leaf_site(&reader->scan, reader->scan.path_of[sample->stack]));
	if (from <= thread->until + reader->sample_gap)
		from = MIN(thread->until, sample->time);
	thread->until = MAX(thread->until, sample->time);
	thread->label = *label;
	sink(context,
	     &(struct span){ from, sample->time, sample->time - from, *label, 1, SPAN_RUNNING },
	     sample, 0);
}

/* When the thread became runnable in this slice of a wait; or the slice's end. */
static uint64_t woken_at(struct span_reader *reader, struct thread_progress *thread,
			 const struct sample_row *sample, uint64_t from)
{
	const struct wakeup_row *wakeups = reader->scan.segment->rows.wakeups.at;
	bool was_woken = thread->is_woken && sample->flags & SAMPLE_CONTINUED;
	uint64_t time = was_woken ? from : sample->time;

	thread->is_woken = was_woken;
	while (thread->wakeup && wakeups[thread->wakeup - 1].time <= sample->time) {
		if (wakeups[thread->wakeup - 1].time >= from && !thread->is_woken) {
			time = wakeups[thread->wakeup - 1].time;
			thread->is_woken = true;
		}
		thread->wakeup = reader->next_wakeups.at[thread->wakeup - 1];
	}
	return sample->wait == WAIT_CPU ? sample->time : time;
}

static void read_wait(struct span_reader *reader, const struct sample_row *sample, span_sink *sink,
		      void *context)
{
	struct scan *scan = &reader->scan;
	struct thread_progress *thread = progress_of(reader, sample->thread);
	uint64_t until = thread->until;
	uint64_t from = CLAMP(sub_or_zero(sample->time, sample->weight), until, sample->time);
	uint64_t woken = woken_at(reader, thread, sample, from);
	uint32_t caller =
		waiters_classify(&reader->waiters, scan, scan->path_of[sample->stack]).caller;
	uint32_t label =
		caller < STACK_ROOTS ? 0 : site_label(reader, scan_leaf_site(scan, caller));

	if (until && from > until && from - until <= reader->wait_gap)
		sink(context,
		     &(struct span){ until, from, from - until, thread->label, 0, SPAN_RUNNING },
		     sample, 0);
	if (woken > from)
		sink(context,
		     &(struct span){ from, woken, woken - from, label,
				     !(sample->flags & SAMPLE_CONTINUED),
				     sample->wait ?: WAIT_UNKNOWN },
		     sample, 0);
	if (woken < sample->time)
		sink(context,
		     &(struct span){ woken, sample->time, sample->time - woken, label, 0,
				     WAIT_CPU },
		     sample, 0);
	thread->until = MAX(until, sample->time);
	thread->label = 0;
}

static void read_call(struct span_reader *reader, const struct sample_row *sample, span_sink *sink,
		      void *context)
{
	const struct paths *paths = reader->scan.paths;
	uint32_t path = reader->scan.path_of[sample->stack];
	uint64_t from = sub_or_zero(sample->time, sample->weight);

	if (sample->depth + 1 >= SPAN_LEVELS)
		return;
	while (path >= STACK_ROOTS && paths->sites.at[paths->nodes.at[path].site].inlined)
		path = paths->nodes.at[path].parent;
	sink(context,
	     &(struct span){ from, sample->time, sample->time - from,
			     site_label(reader, paths->nodes.at[path].site),
			     !(sample->flags & SAMPLE_CONTINUED), SPAN_CALL },
	     sample, sample->depth + 1U);
}

void span_reader_read(struct span_reader *reader, span_sink *sink, void *context)
{
	const struct span_events *events = &reader->events;
	bool weighs_time = query_event_row(reader->query.profile, (uint32_t)events->running).flags &
			   EVENT_TIME;
	uint64_t length = events->period ?: INSTANT;

	for (const struct sample_row *sample; (sample = scan_next(&reader->scan));) {
		if (sample->event == events->running)
			read_sample(reader, sample, sink, context,
				    weighs_time ? sample->weight : length);
		else if (sample->event == events->waits)
			read_wait(reader, sample, sink, context);
		else if (sample->event == events->calls)
			read_call(reader, sample, sink, context);
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/call_spans.h"

#include "query/distribution.h"
#include "query/intervals.h"
#include "query/scan/cache.h"

enum {
	CACHED_MAX = 4
};

struct span {
	uint64_t start, duration;
	uint16_t depth;
};

struct thread_spans {
	VEC(struct span) spans; /* in order of time */
	bool out_of_order;	/* while they are gathered: an open call may come late */
	size_t last_found;
	const struct segment *segment; /* with a row of the thread */
	uint32_t row;
};

struct gathering {
	struct call_spans *result;
	const struct filter_term *term;
	VEC(uint64_t) durations;
};

static bool span_holds(const struct span *span, uint64_t time)
{
	return time >= span->start && time - span->start <= span->duration;
}

static bool site_is_go(const struct site *site, const struct segment *segment)
{
	vec_for_each(module, &segment->rows.modules)
		if (module->flags & MODULE_GO &&
		    !strcmp(segment_text(segment, module->path), site->module))
			return strchr(site->function, '.');
	return false;
}

/* Passes on every call of the term's function, except the untimed ones. False if cancelled. */
static bool gathering_run(struct gathering *gathering, const struct query *query,
			  void (*add)(struct gathering *, const struct whole_interval *))
{
	const char *name = filter_term_calls(gathering->term)->function;
	VEC(uint8_t) verdicts = { 0 }; /* by site */
	struct interval_scan intervals;
	struct query all = *query;

	all.filter = &(struct filter){ 0 };
	gathering->result->untimed = 0;
	interval_scan_init(&intervals, &all, INTERVALS_CALLS);
	for (const struct whole_interval *call; (call = interval_scan_next(&intervals));) {
		const struct site *site = interval_scan_site(&intervals, call->site);

		vec_extend(&verdicts, sub_or_zero(call->site + 1, verdicts.count));
		if (!verdicts.at[call->site])
			verdicts.at[call->site] =
				call_name_matches(name, site->function, site->module) ? VERDICT_YES
										      : VERDICT_NO;
		if (verdicts.at[call->site] == VERDICT_NO)
			continue;
		if (!gathering->result->is_known && site_is_go(site, call->segment))
			gathering->result->go_function = site->function_id;
		gathering->result->is_known = true;
		if (call->is_untimed)
			gathering->result->untimed++;
		else
			add(gathering, call);
	}
	vec_free(&verdicts);
	return interval_scan_finish(&intervals);
}

static void gathering_add_duration(struct gathering *gathering, const struct whole_interval *call)
{
	if (interval_is_timed(call))
		vec_push(&gathering->durations, call->duration);
}

static void gathering_add_span(struct gathering *gathering, const struct whole_interval *call)
{
	struct thread_spans *thread = map_get_pointer(&gathering->result->threads, call->serial);
	struct span span = { call->start, call->duration, call->slice.depth };
	bool is_slow = call->duration >= gathering->result->limit;

	if (!thread) {
		thread = mem_new(struct thread_spans);
		map_put_pointer(&gathering->result->threads, call->serial, thread);
	}
	thread->segment = call->segment;
	thread->row = call->slice.thread;
	/* It replaces the recursive calls that it made, which came just before it. */
	for (; thread->spans.count; thread->spans.count--) {
		const struct span *last = &thread->spans.at[thread->spans.count - 1];

		if (last->depth <= span.depth ||
		    !span_holds(&span, last->start + last->duration / 2))
			break;
	}
	if (gathering->term->kind == FILTER_IN_CALLS ? !is_slow
						     : is_slow || !interval_is_timed(call))
		return;
	thread->out_of_order |=
		thread->spans.count && thread->spans.at[thread->spans.count - 1].start > span.start;
	vec_push(&thread->spans, span);
}

static int span_compare(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

/* A percentile takes a pass of its own, so that only the selected calls are ever held. */
static bool call_spans_fill(struct call_spans *spans, const struct query *query,
			    const struct filter_term *term)
{
	const struct call_choice *choice = filter_term_calls(term);
	struct gathering gathering = { .result = spans, .term = term };
	bool finished =
		!choice->is_percentile || gathering_run(&gathering, query, gathering_add_duration);

	if (!choice->is_percentile)
		spans->limit = choice->limit;
	else if (gathering.durations.count)
		spans->limit = percentile_of(gathering.durations.at, gathering.durations.count,
					     (uint32_t)choice->limit);
	vec_free(&gathering.durations);
	if (!finished || !gathering_run(&gathering, query, gathering_add_span))
		return false;
	map_for_each(slot, &spans->threads) {
		struct thread_spans *thread = slot->pointer;

		if (thread->out_of_order)
			vec_sort(&thread->spans, span_compare);
		spans->size += sizeof(*thread) + thread->spans.capacity * sizeof(struct span);
	}
	return true;
}

void call_spans_release(struct call_spans *spans)
{
	if (!spans || --spans->holders)
		return;
	map_for_each(slot, &spans->threads) {
		vec_free(&((struct thread_spans *)slot->pointer)->spans);
		free(slot->pointer);
	}
	map_deinit(&spans->threads);
	free(spans);
}

void call_spans_drop_list(struct call_spans **list)
{
	for (struct call_spans *spans; (spans = *list); call_spans_release(spans))
		*list = spans->next;
}

size_t call_spans_list_size(const struct call_spans *list)
{
	size_t size = 0;

	for (; list; list = list->next)
		size += list->size;
	return size;
}

/* The list's entry with this key. If there is none, it makes room for one. */
static struct call_spans *call_spans_find(struct call_spans **list, uint64_t key, uint64_t revision)
{
	for (size_t i = 0; *list && (*list)->revision == revision; list = &(*list)->next) {
		if ((*list)->key == key)
			return *list;
		if (++i == CACHED_MAX)
			break;
	}
	call_spans_drop_list(list);
	return NULL;
}

struct call_spans *call_spans_get(const struct query *query, const struct filter_term *term)
{
	const struct profile *profile = query->profile;
	size_t count = profile->segments.count;
	struct call_spans **list =
		count ? &cache_of(profile->segments.at[count - 1])->call_spans : NULL;
	uint64_t key = map_mix(site_hash(term->text), term->kind);
	struct call_spans *spans = list ? call_spans_find(list, key, profile->revision) : NULL;

	if (spans) {
		spans->holders++;
		return spans;
	}
	spans = mem_new(struct call_spans);
	*spans = (struct call_spans){ .holders = 1, .key = key, .revision = profile->revision };
	if (!call_spans_fill(spans, query, term)) {
		call_spans_release(spans);
		return NULL;
	}
	if (list) {
		spans->holders++;
		spans->next = *list;
		*list = spans;
	}
	return spans;
}

/* How many of the spans start by then. Times come nearly in order, so the last answer helps. */
static size_t thread_spans_seek(struct thread_spans *thread, uint64_t time)
{
	const struct span *spans = thread->spans.at;
	size_t low = thread->last_found, high = thread->spans.count;

	if (low && spans[low - 1].start > time)
		low = 0;
	else if (low + 1 < high && spans[low + 1].start > time)
		high = low + 1;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (spans[middle].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return thread->last_found = low;
}

bool call_spans_hold(const struct call_spans *spans, uint64_t serial, uint64_t time, uint16_t depth)
{
	struct thread_spans *thread = map_get_pointer(&spans->threads, serial);
	size_t started = thread ? thread_spans_seek(thread, time) : 0;

	return started && span_holds(&thread->spans.at[started - 1], time) &&
	       thread->spans.at[started - 1].depth <= depth;
}

bool call_spans_sum(const struct query *query, struct call_sum *sum)
{
	const struct filter *filter = query->filter;
	struct call_spans *spans = call_spans_get(query, filter_calls_term(filter));

	if (!spans)
		return false;
	*sum = (struct call_sum){ .limit = spans->limit,
				  .untimed = spans->untimed,
				  .is_of_go = spans->go_function };
	map_for_each(slot, &spans->threads) {
		const struct thread_spans *thread = slot->pointer;

		if (!filter_takes_thread(filter, thread->segment, thread->row))
			continue;
		vec_for_each(span, &thread->spans) {
			uint64_t time = filter_overlap(filter, span->start + span->duration,
						       span->duration);

			sum->calls += time || filter_takes_time(filter, span->start);
			sum->time += time;
		}
	}
	call_spans_release(spans);
	return true;
}

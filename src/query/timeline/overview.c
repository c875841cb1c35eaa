// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/overview.h"

#include "base/clock.h"
#include "query/scan/cache.h"

enum {
	BIN_SAMPLES = 32
};

struct making {
	struct overview *overview;
	struct bins bins;
	uint32_t *places; /* by thread and level: a place in overview->threads, plus 1 */
};

static void overview_destroy(struct overview *overview)
{
	if (!overview)
		return;
	vec_for_each(thread, &overview->threads)
		binned_deinit(&thread->binned);
	vec_free(&overview->threads);
	free(overview);
}

/* Drops those of the segments whose numbers are below `kept`. */
static void overviews_drop(struct overviews *overviews, uint64_t kept)
{
	struct map rest = { 0 };

	map_for_each(slot, &overviews->by_segment) {
		if (slot->key < kept)
			overview_destroy(slot->pointer);
		else
			map_put(&rest, slot->key, slot->value);
	}
	map_deinit(&overviews->by_segment);
	overviews->by_segment = rest;
}

void overviews_deinit(struct overviews *overviews)
{
	overviews_drop(overviews, UINT64_MAX);
	span_labels_deinit(&overviews->labels);
}

uint64_t overview_step(const struct segment *segment, const struct span_events *events)
{
	/* Waits and calls may come far faster than samples. */
	uint64_t spacing = mul_div(segment->end - segment->start, segment->rows.threads.count,
				   MAX(cache_of(segment)->counted, 1));

	return BIN_SAMPLES * CLAMP(spacing, USEC, MAX(events->period ?: MSEC, USEC));
}

bool overview_touches(const struct segment *segment, const struct span_events *events,
		      struct window window)
{
	return segment->end >= window.from &&
	       sub_or_zero(MIN(segment->start, cache_of(segment)->first), 3 * events->period) <
		       window.to;
}

const struct overview *overviews_find(const struct overviews *overviews,
				      const struct segment *segment)
{
	const struct overview *overview = map_get_pointer(&overviews->by_segment, segment->number);

	return overview && overview->revision == segment->revision ? overview : NULL;
}

static void take_span(void *context, const struct span *span, const struct sample_row *sample,
		      unsigned level)
{
	struct making *making = context;
	struct overview *overview = making->overview;
	uint32_t *place = &making->places[(size_t)sample->thread * SPAN_LEVELS + level];

	if (!*place) {
		vec_push(&overview->threads,
			 (struct overview_thread){ .thread = sample->thread, .level = level });
		*place = (uint32_t)overview->threads.count;
	}
	bins_add(&making->bins, &overview->threads.at[*place - 1].binned, span);
}

static void overview_make(struct overviews *overviews, struct span_reader *reader,
			  const struct segment *segment, size_t index)
{
	struct making making = {
		.overview = mem_new(struct overview),
		.bins = { .window = { 0, UINT64_MAX },
			  .step = overview_step(segment, &reader->events) },
		.places =
			mem_alloc(segment->rows.threads.count * SPAN_LEVELS + 1, sizeof(uint32_t)),
	};

	making.overview->revision = segment->revision;
	if (span_reader_enter(reader, index))
		span_reader_read(reader, take_span, &making);
	vec_for_each(thread, &making.overview->threads) {
		struct binned *binned = &thread->binned;

		bins_close(&making.bins, binned);
		binned->spans.capacity = binned->spans.count + 1;
		binned->spans.at =
			mem_resize(binned->spans.at, binned->spans.capacity, sizeof(struct span));
	}
	bins_deinit(&making.bins);
	free(making.places);
	if (reader->scan.cancelled) {
		overview_destroy(making.overview);
		return;
	}
	overview_destroy(map_get_pointer(&overviews->by_segment, segment->number));
	map_put_pointer(&overviews->by_segment, segment->number, making.overview);
}

/* Makes `filter` the query's without its window and its terms on tasks, and returns a hash of it.
 */
static uint64_t widen_filter(struct filter *filter, const struct query *query,
			     const struct span_events *events)
{
	*filter = *query->filter;
	filter->from = filter->to = 0;
	memset(&filter->terms, 0, sizeof(filter->terms));

	uint64_t id = map_mix(
		(uint64_t)events->running,
		(uint64_t)(filter->frames << 2 | filter->fold_libraries << 1 | filter->no_inline));

	vec_for_each(term, &query->filter->terms) {
		if (filter_picks_tasks(&(struct filter){ .terms = { term, 1, 1 } }))
			continue;
		vec_push(&filter->terms, *term);
		id = map_mix(map_mix(id, term->kind), site_hash(term->text));
	}
	return id;
}

bool overviews_update(struct overviews *overviews, const struct query *query, uint64_t step)
{
	const struct profile *profile = query->profile;
	struct span_events events = span_events_of(query);
	struct window window = query_window(query);
	struct query wide = *query;
	struct filter filter;
	struct span_reader reader;
	uint64_t id = widen_filter(&filter, query, &events);

	overviews_drop(overviews, id == overviews->made_for ? profile->evicted_below : UINT64_MAX);
	overviews->made_for = id;
	wide.filter = &filter;
	span_reader_init(&reader, &wide, &overviews->labels);
	for (size_t i = 0; i < profile->segments.count && !reader.scan.cancelled; i++) {
		const struct segment *segment = profile->segments.at[i];

		if (!overviews_find(overviews, segment) &&
		    overview_touches(segment, &events, window) &&
		    overview_step(segment, &events) <= step)
			overview_make(overviews, &reader, segment, i);
	}

	bool finished = span_reader_finish(&reader);

	vec_free(&filter.terms);
	return finished;
}

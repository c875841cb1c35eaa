// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/calls.h"

#include "base/buffer.h"
#include "query/intervals.h"
#include "query/scan/call_spans.h"
#include "query/views/times.h"

/* The bounds within each power of ten, in tenths. */
static const uint8_t tenths[10] = { 10, 12, 15, 20, 25, 30, 40, 50, 60, 80 };

static uint64_t bucket_start(size_t bucket)
{
	uint64_t start = bucket ? tenths[(bucket - 1) % 10] : 0;

	for (; bucket > 10; bucket -= 10)
		start *= 10;
	return start;
}

static size_t bucket_of(uint64_t duration)
{
	size_t bucket = 0, step = 0;

	for (; duration >= 100; duration /= 10)
		bucket += 10;
	while (step < ARRAY_SIZE(tenths) && duration >= tenths[step])
		step++;
	return MIN(bucket + step, CALL_BUCKETS - 1);
}

/* `starts` has a bit for each of `tenths` that starts a bucket of the histogram. */
static struct call_histogram histogram_with(const uint64_t *buckets, unsigned starts)
{
	struct call_histogram histogram = { 0 };
	size_t count = 0;

	for (size_t first = 0, end; first < CALL_BUCKETS; first = end) {
		uint64_t calls = buckets[first];

		for (end = first + 1; end < CALL_BUCKETS && !(starts >> (end - 1) % 10 & 1); end++)
			calls += buckets[end];
		if (!calls && !count)
			continue;
		histogram.bounds[count] = bucket_start(first);
		histogram.calls[count++] = calls;
		histogram.bounds[count] = bucket_start(end);
		histogram.count = calls ? count : histogram.count;
		histogram.most = MAX(histogram.most, calls);
	}
	return histogram;
}

struct call_histogram call_histogram(const struct timed_function *function, size_t most_buckets)
{
	/* All ten; 1, 1.5, 2, 3, 5; 1, 2, 5; 1, 3; and powers of ten. */
	static const unsigned steps[] = { 0x3ff, 0x0ad, 0x089, 0x021, 0x001 };
	struct call_histogram histogram;
	size_t i = 0;

	do
		histogram = histogram_with(function->buckets, steps[i]);
	while (histogram.count > most_buckets && ++i < ARRAY_SIZE(steps));
	return histogram;
}

/* The place of the site's function, plus 1. `places` has them by its copies' ids too. */
static size_t call_table_place(struct call_table *table, struct map *places,
			       const struct site *site)
{
	size_t place = map_get(places, site->function_id);

	if (place)
		return place;

	AUTO_FREE char *name = call_name_of(site->function);
	struct site own = *site;

	own.function = name;
	own.function_id = site_function_id(site->module, name);
	own.plain_length -= (uint32_t)sub_or_zero(strlen(site->function), strlen(name));
	if (!(place = map_get(places, own.function_id))) {
		vec_extend(&table->functions, 1)->site = site_copy(&own, &table->arena);
		map_put(places, own.function_id, place = table->functions.count);
	}
	map_put(places, site->function_id, place);
	return place;
}

static void timed_function_finish(struct timed_function *function, struct distribution *durations)
{
	function->timed = durations->count;
	function->total = cell_count(durations->total);
	if (!durations->count)
		return;
	function->least = cell_count(durations->least);
	function->p50 = distribution_percentile(durations, 50);
	function->p90 = distribution_percentile(durations, 90);
	function->p99 = distribution_percentile(durations, 99);
	function->greatest = cell_count(durations->greatest);
}

static bool call_table_count(struct call_table *table, const struct query *query)
{
	CLEANUP(map_deinit) struct map places = { 0 };
	VEC(struct distribution) durations = { 0 };
	struct interval_scan intervals;

	vec_reserve(&table->functions, 1);
	interval_scan_init(&intervals, query, INTERVALS_CALLS);
	for (const struct whole_interval *call; (call = interval_scan_next(&intervals));) {
		const struct site *site = interval_scan_site(&intervals, call->site);
		size_t place = call_table_place(table, &places, site);
		struct timed_function *function = &table->functions.at[place - 1];

		if (place > durations.count)
			vec_extend(&durations, 1);
		function->calls++;
		if (interval_is_timed(call)) {
			function->buckets[bucket_of(call->duration)]++;
			distribution_add(&durations.at[place - 1], call->duration);
		} else if (call->is_open) {
			function->open++;
		} else {
			function->untimed++;
		}
	}
	for (size_t i = 0; i < durations.count; i++) {
		timed_function_finish(&table->functions.at[i], &durations.at[i]);
		distribution_deinit(&durations.at[i]);
	}
	vec_free(&durations);
	return interval_scan_finish(&intervals);
}

/* A function that has probes and no calls gets a row too, unless a term may have dropped them. */
static struct timed_function *call_table_find_probed(struct call_table *table,
						     const struct filter *filter, const char *name,
						     const char *module)
{
	struct timed_function *like = NULL;

	vec_for_each(function, &table->functions) {
		const struct site *site = &function->site;

		if (*module && !site_module_is_named(site->module, module))
			continue;
		if (!strcmp(site->function, name))
			return function;
		if (!like && call_name_matches(name, site->function, site->module))
			like = function;
	}
	if (like || filter->terms.count)
		return like;
	like = vec_extend(&table->functions, 1);
	like->site = site_copy(&(struct site){ .function_id = site_function_id(module, name),
					       .function = name,
					       .plain_length = (uint32_t)strlen(name),
					       .module = module,
					       .build_id = "",
					       .file = "" },
			       &table->arena);
	like->total = cell_count(0);
	return like;
}

static void call_table_add_probes(struct call_table *table, const struct filter *filter,
				  const struct segment *segment)
{
	CLEANUP(map_deinit) struct map places = { 0 };

	vec_for_each(row, &segment->rows.probes) {
		uint64_t key = (uint64_t)row->function << 32 | row->module;
		size_t place = map_get(&places, key);
		struct timed_function *function =
			place ? &table->functions.at[place - 1]
			      : call_table_find_probed(table, filter,
						       segment_text(segment, row->function),
						       segment_text(segment, row->module));

		if (!function)
			continue;
		map_put(&places, key, (size_t)(function - table->functions.at) + 1);
		function->probe_hits += times_part(filter, row->hits, row->time, row->span);
		function->probe_cost += times_part(filter, row->cost, row->time, row->span);
		if (row->problem)
			function->problem =
				arena_strdup(&table->arena, segment_text(segment, row->problem));
		else if (row->hits)
			function->problem = NULL;
	}
}

static int timed_function_compare(const void *left, const void *right)
{
	const struct timed_function *a = left, *b = right;

	return COMPARE(b->total.count, a->total.count)
		       ?: strcmp(a->site.function, b->site.function);
}

bool call_table_build(struct call_table *table, const struct query *query)
{
	*table = (struct call_table){ 0 };
	if (!call_table_count(table, query))
		return false;
	vec_for_each(segment, &query->profile->segments)
		call_table_add_probes(table, query->filter, *segment);
	vec_sort(&table->functions, timed_function_compare);
	return true;
}

void call_table_deinit(struct call_table *table)
{
	vec_free(&table->functions);
	arena_deinit(&table->arena);
}

/* For a function of which the profile has no call. */
static bool calls_check_probed(const struct query *query, const struct filter_term *term,
			       struct error *err)
{
	const char *name = filter_term_calls(term)->function;
	CLEANUP(call_table_deinit) struct call_table table;
	struct buffer timed = { 0 };
	bool found = false;

	call_table_build(&table, query);
	vec_for_each(function, &table.functions) {
		found |= call_name_matches(name, function->site.function, function->site.module);
		buffer_printf(&timed, "%s%s", timed.count ? ", " : "", function->site.function);
	}
	if (!found && timed.count)
		error_set(err, "%s: no function '%s' was timed; this profile has %s",
			  filter_flag(term->kind), name, buffer_text(&timed));
	else if (!found)
		error_set(err, "%s: this profile has no timed calls; record with --calls '%s'",
			  filter_flag(term->kind), name);
	vec_free(&timed);
	return found;
}

bool calls_check_filter(const struct profile *profile, const struct filter *filter,
			struct error *err)
{
	struct query query = { .profile = profile, .filter = &(struct filter){ 0 } };

	vec_for_each(term, &filter->terms) {
		if (!filter_term_calls(term))
			continue;

		struct call_spans *spans = call_spans_get(&query, term);
		bool is_known = spans->is_known;

		call_spans_release(spans);
		if (!is_known && !calls_check_probed(&query, term, err))
			return false;
	}
	return true;
}

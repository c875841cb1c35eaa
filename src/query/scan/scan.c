// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks the segments, blocks and samples that a query reaches. */
#include "query/scan/scan.h"

#include "query/scan/cache.h"
#include "query/scan/call_spans.h"
#include "query/views/time_rate.h"
#include "recording/swap.h"

enum {
	STRETCH = 1 << 15 /* samples between two calls of `progress` */
};

static uint64_t scan_events(const struct query *query, unsigned flags)
{
	if (flags & SCAN_ALL_EVENTS)
		return ~query_events_of_type(query->profile, &event_type_live);

	uint32_t leader = query_event(query);
	uint64_t events = query_event_bits(query);

	for (uint32_t event = 0; flags & SCAN_MEMBERS && event < EVENTS_MAX; event++) {
		struct event_row row = query_event_row(query->profile, event);

		if (row.flags & EVENT_MEMBER && row.leader == leader)
			events |= (uint64_t)1 << event;
	}
	return events;
}

static void scan_init_wall(struct scan *scan)
{
	uint32_t clock;

	if (!query_is_wall(scan->query) || !time_rate_choose_event(scan->query, &clock) ||
	    query_event_row(scan->query->profile, clock).flags & EVENT_TIME)
		return;

	struct time_rate rate = time_rate_of(scan->query, clock);

	if (!rate.known) {
		scan->events &= ~((uint64_t)1 << clock);
		return;
	}
	scan->cycle_time = rate.sampled;
	scan->plain = false;
	scan->one_by_one = true;
}

static void scan_init_level(struct scan *scan)
{
	const struct query *query = scan->query;

	if (!query_event_type(query)->is_level)
		return;
	scan->sums_level = !(scan->flags & SCAN_LEVEL_CHANGES);
	scan->level_segment = level_segment(query->profile, query->filter->to);
	/* A level does not say when each of its parts was added. */
	if (filter_calls_term(query->filter))
		scan->events = 0;
}

static void scan_init_calls(struct scan *scan)
{
	vec_for_each(term, &scan->query->filter->terms) {
		if (!filter_term_calls(term) || scan->cancelled)
			continue;

		struct call_spans *spans = call_spans_get(scan->query, term);

		if (spans)
			vec_push(&scan->calls, spans);
		scan->flags |= spans && spans->go_function ? SCAN_PATHS : 0;
		scan->cancelled = !spans;
		scan->one_by_one = true;
	}
}

void scan_init(struct scan *scan, const struct query *query, unsigned flags)
{
	const struct filter *filter = query->filter;

	*scan = (struct scan){
		.query = query,
		.flags = flags,
		.events = scan_events(query, flags),
		.waits = ~0U,
		.plain = true,
		.picks_tasks = filter_picks_tasks(filter),
		.picks_cpus = filter_has(filter, FILTER_CPU),
		.picks_stacks = filter_picks_stacks(filter),
	};
	vec_for_each(term, &filter->terms) {
		if (term->kind != FILTER_HIDE && term->kind != FILTER_HIDE_MODULE)
			scan->plain = false;
		for (enum wait_kind wait = 0; term->kind == FILTER_WAIT && wait < WAIT_COUNT;
		     wait++)
			if (!filter_term_matches(term, key_wait_name(wait)))
				scan->waits &= ~(1U << wait);
	}
	scan->one_by_one = scan->picks_cpus;
	if (!(flags & SCAN_ALL_EVENTS)) {
		scan_init_wall(scan);
		scan_init_level(scan);
	}
	scan_init_calls(scan);
	if (scan->picks_stacks || scan->flags & (SCAN_PATHS | SCAN_LINES))
		scan->paths = cache_paths(query->profile,
					  flags & SCAN_LINES || filter_has(filter, FILTER_FILE));
}

static void scan_leave(struct scan *scan)
{
	if (!scan->has_pin)
		return;
	scan->has_pin = false;
	scan->next = scan->end = scan->limit = NULL;
	scan->digest = NULL;
	swap_unpin(scan->segment);
	if (swap_is_out(scan->segment))
		cache_shed(scan->segment);
}

bool scan_paths_are_full(const struct scan *scan)
{
	const struct paths *paths = scan->paths;

	return paths && paths->most_merged && paths->nodes.count > paths->most_merged;
}

bool scan_trim_paths(struct scan *scan)
{
	if (!scan_paths_are_full(scan))
		return false;
	cache_clear_paths(scan->query->profile, scan->paths);
	scan->path_of = NULL;
	scan->path_verdicts.count = scan->path_holds.count = 0;
	return true;
}

bool scan_finish(struct scan *scan)
{
	scan_leave(scan);
	vec_for_each(spans, &scan->calls)
		call_spans_release(*spans);
	vec_free(&scan->calls);
	level_sum_deinit(&scan->level);
	vec_free(&scan->stacks);
	vec_free(&scan->stack_sums);
	vec_free(&scan->thread_verdicts);
	vec_free(&scan->sites);
	vec_free(&scan->path_verdicts);
	vec_free(&scan->path_holds);
	cache_account(scan->query->profile);
	return !scan->cancelled;
}

static bool scan_misses(const struct scan *scan, uint64_t first, uint64_t last)
{
	const struct filter *filter = scan->query->filter;

	return last < filter->from || (filter->to && first >= filter->to);
}

static bool scan_covers(const struct scan *scan, uint64_t first, uint64_t last)
{
	return filter_takes_time(scan->query->filter, first) &&
	       filter_takes_time(scan->query->filter, last);
}

static void scan_set_samples(struct scan *scan, size_t start, size_t end, bool covered)
{
	scan->next = scan->segment->rows.samples.at + start;
	scan->end = scan->next + MIN(end - start, STRETCH);
	scan->limit = scan->segment->rows.samples.at + end;
	scan->count = NULL;
	scan->covered = covered;
	scan->whole = scan->plain && covered;
}

static void scan_set_block(struct scan *scan, const struct digest_block *block,
			   const struct digest_block *before)
{
	bool covered = scan_covers(scan, block->first, block->last);

	scan_set_samples(scan, before->end, block->end, covered);
	if (!covered || block->merged_end == before->merged_end)
		return;
	if (scan->steps.count &&
	    steps_seek(&scan->steps, block->first) != steps_seek(&scan->steps, block->last))
		return;
	scan->next = scan->digest->merged.at + before->merged_end;
	scan->end = scan->limit = scan->digest->merged.at + block->merged_end;
	scan->count = scan->digest->counts.at + before->merged_end;
}

bool scan_go_on(struct scan *scan)
{
	const struct query *query = scan->query;
	double done = (double)sub_or_zero(scan->next_segment, 1) /
		      (double)MAX(query->profile->segments.count, 1);

	scan->cancelled = scan->cancelled || !query_go_on(query, done);
	if (scan->cancelled)
		scan->end = scan->limit = scan->next;
	return !scan->cancelled;
}

bool scan_next_block(struct scan *scan)
{
	static const struct digest_block none;

	if ((scan->end == scan->limit && !scan->digest) || !scan_go_on(scan))
		return false;
	if (scan->end < scan->limit) {
		scan->end += MIN(scan->limit - scan->end, STRETCH);
		return true;
	}
	while (scan->digest) {
		size_t index = scan->next_block++, count = scan->segment->rows.samples.count;
		const struct digest_block *blocks = scan->digest->blocks.at;
		const struct digest_block *before = index ? &blocks[index - 1] : &none;

		if (index == scan->digest->blocks.count) {
			scan->digest = NULL;
			scan_set_samples(scan, before->end, count, false);
			return before->end < count;
		}
		if (!scan_misses(scan, blocks[index].first, blocks[index].last)) {
			scan_set_block(scan, &blocks[index], before);
			return true;
		}
	}
	return false;
}

static bool scan_hides_by_role(const struct scan *scan)
{
	const struct filter *filter = scan->query->filter;

	vec_for_each(module, &scan->segment->rows.modules)
		if (module->kind == MODULE_RUNTIME)
			return true;
	return filter->fold_libraries || filter->frames == FRAMES_RUNTIME;
}

static void scan_use_digest(struct scan *scan)
{
	const struct filter *filter = scan->query->filter;
	bool is_over = scan->next_segment < scan->query->profile->segments.count;
	unsigned keys = 0;

	if (scan->picks_tasks || scan->flags & SCAN_THREADS)
		keys |= DIGEST_THREAD;
	if (scan->picks_cpus || scan->flags & SCAN_CPUS)
		keys |= DIGEST_CPU;
	if (scan->flags & SCAN_LEAVES && !scan->picks_stacks && !filter->no_inline &&
	    !filter_has(filter, FILTER_HIDE) && !filter_has(filter, FILTER_HIDE_MODULE) &&
	    !scan_hides_by_role(scan))
		keys |= DIGEST_LEAF;
	scan->digest = cache_digest(scan->segment, scan->paths, keys, is_over);
	scan->next_block = 0;
	scan->end = scan->limit = scan->next;
}

static void scan_use_level(struct scan *scan)
{
	struct level_sum *level = &scan->level;

	level_sum_build(level, scan->segment, query_event(scan->query), scan->query->filter->to);
	scan_set_samples(scan, 0, 0, true);
	if (!level->rows.count)
		return;
	scan->next = level->rows.at;
	scan->end = scan->limit = level->rows.at + level->rows.count;
	scan->count = level->counts.at;
}

static bool scan_enter(struct scan *scan, const struct segment *segment)
{
	const struct cache *cache = cache_of(segment);

	if (!(cache->events & scan->events) ||
	    (scan->sums_level ? segment != scan->level_segment
			      : scan_misses(scan, cache->first, cache->last)))
		return false;
	swap_pin(segment);
	cache_of(segment);
	scan->has_pin = true;
	scan->segment = segment;
	scan->slices = slices_events(segment);
	scan_set_samples(scan, 0, segment->rows.samples.count,
			 scan_covers(scan, cache->first, cache->last));
	if (scan->picks_tasks) {
		scan->thread_verdicts.count = 0;
		vec_extend(&scan->thread_verdicts, segment->rows.threads.count);
	}
	if (scan->paths) {
		scan->path_of = cache_path_of(segment, scan->paths);
		vec_extend(&scan->sites, scan->paths->sites.count - scan->sites.count);
	}
	if (scan->paths && scan->picks_stacks)
		vec_extend(&scan->path_verdicts,
			   scan->paths->nodes.count - scan->path_verdicts.count);
	if (scan->sums_level)
		scan_use_level(scan);
	else if (scan->flags & SCAN_MERGED && !segment->swapped.file && !scan->calls.count)
		scan_use_digest(scan);
	return true;
}

bool scan_next_segment(struct scan *scan)
{
	const struct query *query = scan->query;
	size_t count = query->profile->segments.count;

	scan_leave(scan);
	/* These scans show their caller no path that it could keep. */
	if (!(scan->flags & (SCAN_PATHS | SCAN_LINES)) || scan->flags & SCAN_LEAVES)
		scan_trim_paths(scan);
	while (!scan->cancelled && scan->next_segment < count) {
		size_t index = scan->next_segment++;

		if (!scan_enter(scan, query->profile->segments.at[index]))
			continue;
		/* After the segment is cached, so that each attempt gets further than the last. */
		return scan_go_on(scan);
	}
	return false;
}

bool scan_enter_segment(struct scan *scan, size_t index)
{
	scan_leave(scan);
	scan->next_segment = index + 1;
	return scan_enter(scan, scan->query->profile->segments.at[index]) && scan_go_on(scan);
}

uint64_t scan_count_stacks(struct scan *scan)
{
	size_t count = cache_of(scan->segment)->end_of.count;
	uint64_t weight = 0;

	vec_for_each(stack, &scan->stacks)
		scan->stack_sums.at[*stack] = (struct scan_sum){ 0 };
	scan->stacks.count = 0;
	vec_extend(&scan->stack_sums, sub_or_zero(count, scan->stack_sums.count));

	struct scan_sum *sums = scan->stack_sums.at;

	for (const struct sample_row *sample; (sample = scan_next(scan));) {
		if (!sums[sample->stack].samples)
			vec_push(&scan->stacks, sample->stack);
		sums[sample->stack].samples += scan->samples;
		sums[sample->stack].weight += scan->weight;
		weight += scan->weight;
	}
	return weight;
}

void scan_split_at(struct scan *scan, uint64_t time)
{
	const struct cache *cache = scan->segment->cache;

	if (scan->sums_level || time < cache->first || time >= cache->last)
		return;
	scan->digest = NULL;
	scan_set_samples(scan, 0, scan->segment->rows.samples.count,
			 scan_covers(scan, cache->first, cache->last));
}

bool scan_prepare(const struct query *query)
{
	static const unsigned kinds[] = { SCAN_PROCESSES, SCAN_PROCESSES_BY_CPU,
					  SCAN_LEAVES_BY_CPU };
	struct scan scan;

	/* Nothing is kept for segments that are swapped out, which are the oldest. */
	if (query->profile->segments.count && query->profile->segments.at[0]->swapped.file)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		scan_init(&scan, query, kinds[i]);
		while (scan_next_segment(&scan))
			;
		if (!scan_finish(&scan))
			return false;
	}
	return true;
}

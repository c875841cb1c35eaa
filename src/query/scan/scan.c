// SPDX-License-Identifier: GPL-2.0-or-later
/* Iterates over the samples that pass a query's filter. */
#include "query/scan/scan.h"

#include "query/frames.h"
#include "query/scan/cache.h"
#include "query/scan/call_spans.h"
#include "query/views/time_rate.h"
#include "recording/swap.h"

enum {
	STRETCH = 1 << 15 /* samples between two calls of `progress` */
};

struct site_verdict {
	bool known, hidden;
	bool in_module; /* it passes every FILTER_MODULE and FILTER_FILE term */
	uint32_t holds; /* as in `path_holds` */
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
	if (scan->picks_stacks || flags & (SCAN_PATHS | SCAN_LINES))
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
	vec_free(&scan->stack_samples);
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
		scan->stack_samples.at[*stack] = 0;
	scan->stacks.count = 0;
	vec_extend(&scan->stack_samples, sub_or_zero(count, scan->stack_samples.count));

	uint64_t *samples = scan->stack_samples.at;

	for (const struct sample_row *sample; (sample = scan_next(scan));) {
		if (!samples[sample->stack])
			vec_push(&scan->stacks, sample->stack);
		samples[sample->stack] += scan->samples;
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

/* Terms past the 32nd share the last bit. */
static uint32_t scan_term_bit(size_t index)
{
	return 1U << MIN(index, 31);
}

static const struct site_verdict *scan_filter_site(struct scan *scan, uint32_t id)
{
	struct site_verdict *verdict = &scan->sites.at[id];

	if (verdict->known)
		return verdict;

	const struct filter *filter = scan->query->filter;
	const struct site *site = &scan->paths->sites.at[id];
	bool left_out = filter->no_inline && site->inlined;
	size_t focuses = 0;

	*verdict = (struct site_verdict){ .known = true, .hidden = left_out, .in_module = true };
	vec_for_each(term, &filter->terms) {
		if (term->kind == FILTER_HIDE)
			verdict->hidden |= site_matches(site, term);
		if (term->kind == FILTER_HIDE_MODULE)
			verdict->hidden |= filter_term_matches(term, site->module);
		if (term->kind == FILTER_MODULE)
			verdict->in_module &= filter_term_matches(term, site->module);
		if (term->kind == FILTER_FILE)
			verdict->in_module &= filter_term_matches(term, site->file);
		if (term->kind == FILTER_FUNCTION && !left_out && site_matches(site, term))
			verdict->holds |= scan_term_bit(focuses);
		focuses += term->kind == FILTER_FUNCTION;
	}
	verdict->hidden |= filter->fold_libraries && site->in_library;
	return verdict;
}

bool scan_hides(struct scan *scan, uint32_t site)
{
	return scan_filter_site(scan, site)->hidden ||
	       !frames_show(scan->query->filter->frames, &scan->paths->sites.at[site]);
}

uint32_t scan_leaf_site(struct scan *scan, uint32_t path)
{
	const struct path *nodes = scan->paths->nodes.at;

	while (path >= STACK_ROOTS && scan_hides(scan, nodes[path].site))
		path = nodes[path].parent;
	return nodes[path].site;
}

struct site scan_leaf(struct scan *scan, const struct sample_row *sample)
{
	return scan->paths->sites.at[scan_leaf_site(scan, scan->path_of[sample->stack])];
}

/* Whether the innermost of these frames passes the terms on modules and files. */
static bool scan_leaf_is_in_module(struct scan *scan, uint32_t path, enum frames frames)
{
	const struct path *nodes = scan->paths->nodes.at;

	while (path >= STACK_ROOTS &&
	       (scan_filter_site(scan, nodes[path].site)->hidden ||
		!frames_show(frames, &scan->paths->sites.at[nodes[path].site])))
		path = nodes[path].parent;
	return (path >= STACK_ROOTS || frames == FRAMES_NATIVE) &&
	       scan_filter_site(scan, nodes[path].site)->in_module;
}

static enum verdict scan_filter_path(struct scan *scan, uint32_t path)
{
	uint32_t wanted = 0;
	size_t focuses = 0;

	vec_for_each(term, &scan->query->filter->terms)
		if (term->kind == FILTER_FUNCTION)
			wanted |= scan_term_bit(focuses++);
	for (size_t id = scan->path_holds.count; id <= path; id++) {
		const struct path *node = &scan->paths->nodes.at[id];

		vec_push(&scan->path_holds,
			 id < STACK_ROOTS ? 0
					  : scan->path_holds.at[node->parent] |
						    scan_filter_site(scan, node->site)->holds);
	}
	if (scan->path_holds.at[path] != wanted)
		return VERDICT_NO;
	/* A sample is taken both in its native leaf, and in the language's innermost function. */
	if (scan_leaf_is_in_module(scan, path, FRAMES_NATIVE))
		return VERDICT_YES;
	return scan->paths->sites.at[scan->paths->nodes.at[path].site].role != ROLE_NATIVE &&
			       (scan_leaf_is_in_module(scan, path, FRAMES_MIXED) ||
				scan_leaf_is_in_module(scan, path, FRAMES_RUNTIME))
		       ? VERDICT_YES
		       : VERDICT_NO;
}

static bool scan_takes_path(struct scan *scan, uint32_t path)
{
	if (!scan->path_verdicts.at[path])
		scan->path_verdicts.at[path] = scan_filter_path(scan, path);
	return scan->path_verdicts.at[path] == VERDICT_YES;
}

static bool scan_takes_thread(struct scan *scan, uint32_t thread)
{
	uint8_t *verdict = &scan->thread_verdicts.at[thread];

	if (!*verdict)
		*verdict = filter_takes_thread(scan->query->filter, scan->segment, thread)
				   ? VERDICT_YES
				   : VERDICT_NO;
	return *verdict == VERDICT_YES;
}

static bool scan_takes_time(struct scan *scan, const struct sample_row *sample)
{
	const struct filter *filter = scan->query->filter;

	if (scan_is_slice(scan, sample) && sample->weight) {
		uint64_t start = sub_or_zero(sample->time, sample->weight);

		/* A wait that began before the run keeps its whole weight, unless it is cut. */
		if (start < filter->from || (filter->to && sample->time > filter->to))
			scan->weight = filter_overlap(filter, sample->time, sample->weight);
		return scan->weight;
	}
	return filter_takes_time(filter, sample->time);
}

/* A wait or a call lies wholly inside a call or outside it, so its middle decides. */
static bool scan_takes_calls(const struct scan *scan, const struct sample_row *sample)
{
	bool is_slice = scan_is_slice(scan, sample);
	uint64_t time = sub_or_zero(sample->time, is_slice ? sample->weight / 2 : 0);
	uint16_t depth = is_slice && !sample->wait ? sample->depth : UINT16_MAX;

	vec_for_each(spans, &scan->calls)
		if (!call_spans_hold(*spans, scan->segment->rows.threads.at[sample->thread].serial,
				     time, depth))
			return false;
	return true;
}

bool scan_filter_sample(struct scan *scan, const struct sample_row *sample)
{
	const struct filter *filter = scan->query->filter;

	if (!scan->covered && !scan_takes_time(scan, sample))
		return false;
	if (scan->cycle_time > 0 && !sample->wait)
		scan->weight = (uint64_t)MIN((double)scan->weight * scan->cycle_time + 0.5, 1e19);
	return scan->plain ||
	       (scan->waits >> sample->wait & 1 && filter_takes_cpu(filter, sample->cpu) &&
		(!scan->picks_tasks || scan_takes_thread(scan, sample->thread)) &&
		(!scan->picks_stacks || scan_takes_path(scan, scan->path_of[sample->stack])) &&
		(!scan->calls.count || scan_takes_calls(scan, sample)));
}

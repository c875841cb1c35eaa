// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/timeline/moment.h"

#include "query/intervals.h"

enum {
	CAUSE_PARTS = 4, /* a wait explains another if it covers one in so many parts of it */
	BLOCKED = MOMENT_WAITS & ~(1 << WAIT_CPU),
};

void moment_deinit(struct moment *moment)
{
	vec_free(&moment->stack.frames);
	vec_free(&moment->waker.stack.frames);
	arena_deinit(&moment->arena);
	*moment = (struct moment){ 0 };
}

static const char *thread_name(struct moment *moment, const struct segment *segment, uint32_t id)
{
	const struct thread_row *row = &segment->rows.threads.at[id];

	return span_task_title(&moment->arena, segment_text(segment, row->name), row->tid);
}

static void copy_stack(struct moment *moment, struct moment_stack *stack, struct scan *scan,
		       uint32_t path, uint32_t own_site)
{
	bool has_own = false;

	for (; path >= STACK_ROOTS; path = scan->paths->nodes.at[path].parent) {
		uint32_t id = scan->paths->nodes.at[path].site;
		const struct site *site = &scan->paths->sites.at[id];

		if (scan_hides(scan, id))
			continue;
		if (id == own_site && !has_own)
			stack->own = stack->frames.count;
		has_own |= id == own_site;
		vec_push(&stack->frames,
			 (struct moment_frame){ arena_strdup(&moment->arena, site->function),
						arena_strdup(&moment->arena, site->module),
						site->kind, site->inlined });
	}
	stack->is_cut = stack_end_is_cut(path);
}

struct sampled_stack {
	struct sample_row sample; /* its first */
	struct window when;
	uint64_t time;
	uint32_t samples;
	bool is_named; /* it ends in the function that is looked for */
};

struct sampling {
	const struct moment_search *search;
	struct span_reader reader;
	struct span_labels labels;
	struct map places; /* by path: a place in `stacks`, plus 1 */
	VEC(struct sampled_stack) stacks;
	struct sampled_stack best;
};

static void take_sample(void *context, const struct span *span, const struct sample_row *sample,
			unsigned level UNUSED)
{
	struct sampling *sampling = context;
	const struct moment_search *search = sampling->search;
	const struct scan *scan = &sampling->reader.scan;

	if (span->state != SPAN_RUNNING || !span->count || !span_overlap(span, search->window) ||
	    scan->segment->rows.threads.at[sample->thread].serial != search->serial)
		return;

	size_t place = map_get(&sampling->places, scan->path_of[sample->stack]);

	if (!place) {
		const char *function = sampling->labels.all.at[span->label].function;

		vec_push(&sampling->stacks, (struct sampled_stack){
						    *sample,
						    { span->from, span->to },
						    .is_named = search->function &&
								!strcmp(function, search->function),
					    });
		map_put(&sampling->places, scan->path_of[sample->stack],
			place = sampling->stacks.count);
	}
	sampling->stacks.at[place - 1].time += span_overlap(span, search->window);
	sampling->stacks.at[place - 1].samples++;
}

static void keep_best_sample(struct moment *moment, struct sampling *sampling)
{
	struct scan *scan = &sampling->reader.scan;
	struct sampled_stack *best = &sampling->best;
	bool is_better = false;

	vec_for_each(stack, &sampling->stacks) {
		if (stack->is_named != best->is_named ? stack->is_named
						      : stack->time > best->time) {
			*best = *stack;
			is_better = true;
		}
	}
	sampling->stacks.count = 0;
	map_deinit(&sampling->places);
	if (!is_better)
		return;
	moment_deinit(moment);
	*moment = (struct moment){ .found = true,
				   .serial = sampling->search->serial,
				   .when = best->when,
				   .samples = best->samples,
				   .cpu = best->sample.cpu };
	moment->thread = thread_name(moment, scan->segment, best->sample.thread);
	copy_stack(moment, &moment->stack, scan, scan->path_of[best->sample.stack], 0);
}

static bool find_sample(struct moment *moment, const struct query *query,
			const struct moment_search *search)
{
	struct sampling sampling = { .search = search };

	span_reader_init(&sampling.reader, query, &sampling.labels);
	for (size_t i = 0; i < query->profile->segments.count; i++) {
		if (!span_reader_enter(&sampling.reader, i))
			continue;
		span_reader_read(&sampling.reader, take_sample, &sampling);
		keep_best_sample(moment, &sampling);
	}
	vec_free(&sampling.stacks);
	span_labels_deinit(&sampling.labels);
	return span_reader_finish(&sampling.reader);
}

/* How much of the window the interval spends in the states that are looked for. */
static uint64_t interval_share(const struct whole_interval *one, const struct moment_search *search)
{
	uint64_t end = one->start + one->duration;
	uint64_t woken = one->waker.known ? CLAMP(one->waker.time, one->start, end) : end;
	unsigned state = one->is_call ? SPAN_CALL : one->slice.wait;
	uint64_t share = 0;

	if (one->is_call && one->slice.depth + 1U != search->level)
		return 0;
	if (search->states >> state & 1)
		share += span_overlap(&(struct span){ .from = one->start, .to = woken },
				      search->window);
	if (search->states >> WAIT_CPU & 1)
		share += span_overlap(&(struct span){ .from = woken, .to = end }, search->window);
	return share;
}

static void keep_interval(struct moment *moment, struct interval_scan *intervals,
			  const struct whole_interval *one)
{
	const struct waker *waker = &one->waker;

	moment_deinit(moment);
	*moment = (struct moment){ .found = true,
				   .serial = one->serial,
				   .state = one->is_call ? SPAN_CALL : one->slice.wait,
				   .level = one->is_call ? one->slice.depth + 1U : 0,
				   .when = { one->start, one->start + one->duration },
				   .is_whole = interval_is_timed(one),
				   .cpu = one->slice.cpu };
	moment->thread = thread_name(moment, one->segment, one->slice.thread);
	copy_stack(moment, &moment->stack, &intervals->scan, one->path, one->site);
	if (!waker->known)
		return;
	moment->waker.name = arena_strdup(&moment->arena, interval_scan_waker_name(intervals, one));
	moment->waker.time = waker->time;
	moment->waker.is_task = waker_is_task(waker) && waker->thread;
	moment->waker.serial = waker->segment->rows.threads.at[waker->thread].serial;
	moment->waker.thread = thread_name(moment, waker->segment, waker->thread);
	copy_stack(moment, &moment->waker.stack, &intervals->scan, waker->path,
		   moment->waker.is_task ? waker->site : 0);
}

/* Only one that has more than `least` of the window counts. */
static bool find_interval(struct moment *moment, const struct query *query,
			  const struct moment_search *search, uint64_t least)
{
	struct interval_scan intervals;

	interval_scan_init(&intervals, query,
			   search->level ? INTERVALS_CALLS : INTERVALS_WAITS | INTERVALS_WAKERS);
	intervals.only_thread = search->serial;
	for (const struct whole_interval *one; (one = interval_scan_next(&intervals));) {
		uint64_t share = interval_share(one, search);

		if (share > least) {
			least = share;
			keep_interval(moment, &intervals, one);
		}
	}
	return interval_scan_finish(&intervals);
}

bool moment_find(struct moment *moment, const struct query *query,
		 const struct moment_search *search)
{
	struct filter filter = *query->filter;
	struct query narrow = *query;

	filter.from = search->window.from;
	filter.to = MAX(search->window.to, 1);
	narrow.filter = &filter;
	moment_deinit(moment);
	return search->states >> SPAN_RUNNING & 1 ? find_sample(moment, &narrow, search)
						  : find_interval(moment, &narrow, search, 0);
}

bool moment_find_cause(struct moment *cause, const struct query *query, const struct moment *wait)
{
	struct moment_search search = { .serial = wait->waker.serial,
					.window = { wait->when.from, wait->waker.time },
					.states = BLOCKED };
	struct filter filter = { .from = search.window.from,
				 .to = MAX(search.window.to, 1),
				 .frames = query->filter->frames };
	struct query wide = *query;

	wide.filter = &filter;
	moment_deinit(cause);
	return find_interval(cause, &wide, &search,
			     sub_or_zero(search.window.to, search.window.from) / CAUSE_PARTS);
}

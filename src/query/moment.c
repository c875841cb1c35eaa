// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/moment.h"

#include "query/intervals.h"

void moment_deinit(struct moment *moment)
{
	vec_free(&moment->intervals);
	arena_deinit(&moment->arena);
	*moment = (struct moment){ 0 };
}

static struct site moment_copy_site(struct arena *arena, const struct site *original)
{
	struct site site = *original;

	site.function = arena_strdup(arena, site.function);
	site.module = arena_strdup(arena, site.module);
	site.module_name = site_module_name(site.module);
	site.build_id = arena_strdup(arena, site.build_id);
	site.file = arena_strdup(arena, site.file);
	return site;
}

static void moment_set_stack(struct moment *moment, struct moment_place *place, struct scan *scan,
			     uint32_t path, uint32_t site)
{
	const struct paths *paths = scan->paths;
	VEC(struct site) stack = { 0 };

	for (; path >= STACK_ROOTS; path = paths->nodes.at[path].parent)
		if (!scan_hides(scan, paths->nodes.at[path].site))
			vec_push(&stack,
				 moment_copy_site(&moment->arena,
						  &paths->sites.at[paths->nodes.at[path].site]));
	place->site = moment_copy_site(&moment->arena, &paths->sites.at[site]);
	place->depth = stack.count;
	if (stack.count)
		place->stack =
			arena_copy(&moment->arena, stack.at, stack.count * sizeof(*stack.at));
	vec_free(&stack);
}

static void moment_set_thread(struct moment *moment, struct moment_place *place,
			      const struct segment *segment, uint32_t thread)
{
	place->serial = segment->rows.threads.at[thread].serial;
	place->thread = key_describe(KEY_THREAD, NULL, segment,
				     &(struct sample_row){ .thread = thread }, &moment->arena);
}

static void moment_add(struct moment *moment, struct interval_scan *intervals,
		       const struct whole_interval *interval)
{
	struct moment_interval *one = vec_extend(&moment->intervals, 1);
	const struct waker *waker = &interval->waker;

	*one = (struct moment_interval){ .kind = interval_kind(interval),
					 .start = interval->start,
					 .duration = interval->duration,
					 .is_call = interval->is_call,
					 .is_open = interval->is_open,
					 .is_untimed = interval->is_untimed,
					 .is_cut = interval->is_cut,
					 .waker_name = "",
					 .has_waker = waker->known,
					 .woken = waker->time,
					 .waker.thread.text = "" };
	moment_set_thread(moment, &one->place, interval->segment, interval->slice.thread);
	moment_set_stack(moment, &one->place, &intervals->scan, interval->path, interval->site);
	moment_set_stack(moment, &one->waker, &intervals->scan, waker->path, waker->site);
	if (waker_is_task(waker) && waker->thread)
		moment_set_thread(moment, &one->waker, waker->segment, waker->thread);
	if (!interval->is_call)
		one->waker_name =
			arena_strdup(&moment->arena, interval_scan_waker_name(intervals, interval));
}

static void moment_start_scan(struct interval_scan *intervals, const struct query *query,
			      const struct filter *filter, uint64_t serial, unsigned flags)
{
	struct query asked = *query;

	asked.filter = filter;
	interval_scan_init(intervals, &asked,
			   flags | INTERVALS_WAITS | INTERVALS_WAKERS | INTERVALS_KEEP_PATHS);
	intervals->only_thread = serial;
}

static int moment_compare(const void *left, const void *right)
{
	const struct moment_interval *a = left, *b = right;

	return COMPARE(a->is_call, b->is_call)
		       ?: COMPARE(b->start, a->start) ?: COMPARE(a->duration, b->duration);
}

bool moment_at(struct moment *moment, const struct query *query, uint64_t serial, uint64_t time)
{
	CLEANUP(filter_deinit) struct filter filter = filter_only_hiding(query->filter);
	struct interval_scan intervals;

	moment_deinit(moment);
	filter.from = time;
	filter.to = time + 1;
	moment_start_scan(&intervals, query, &filter, serial, INTERVALS_CALLS);
	for (const struct whole_interval *one; serial && (one = interval_scan_next(&intervals));)
		moment_add(moment, &intervals, one);
	vec_sort(&moment->intervals, moment_compare);
	return interval_scan_finish(&intervals);
}

static bool moment_last_wait_in(struct moment *moment, const struct query *query,
				const struct filter *filter, uint64_t serial, uint64_t time)
{
	struct whole_interval last = { 0 };
	struct interval_scan intervals;

	moment_start_scan(&intervals, query, filter, serial, 0);
	for (const struct whole_interval *one; (one = interval_scan_next(&intervals));)
		if (one->slice.wait != WAIT_CPU && one->slice.time <= time &&
		    one->slice.time >= last.slice.time)
			last = *one;
	if (last.segment)
		moment_add(moment, &intervals, &last);
	return interval_scan_finish(&intervals);
}

bool moment_last_wait(struct moment *moment, const struct query *query, uint64_t serial,
		      uint64_t time)
{
	CLEANUP(filter_deinit) struct filter filter = filter_only_hiding(query->filter);

	moment_deinit(moment);
	filter.to = time + 1;
	for (size_t i = query->profile->segments.count;
	     serial && !moment->intervals.count && i--;) {
		filter.from = i ? query->profile->segments.at[i]->start : 0;
		if (filter.from >= filter.to)
			continue;
		if (!moment_last_wait_in(moment, query, &filter, serial, time))
			return false;
		filter.to = filter.from;
	}
	return true;
}

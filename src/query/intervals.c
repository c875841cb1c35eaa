// SPDX-License-Identifier: GPL-2.0-or-later
/* Joins the slices of waits and calls. */
#include "query/intervals.h"

#include "profile/wait_classify.h"
#include "query/scan/cache.h"
#include "query/scan/wakeups.h"

enum {
	STRETCH = 1 << 15 /* rows between two calls of `progress` */
};

/* Every open interval gets a slice within this time. */
#define SLICE_TIME_MAX (5 * SEC)

struct open_interval {
	struct whole_interval interval;
	bool passes; /* the filter's terms, by its newest slice */
};

void interval_scan_init(struct interval_scan *intervals, const struct query *query, unsigned flags)
{
	const struct profile *profile = query->profile;
	uint64_t waits = query_events_of_type(profile, &event_type_off_cpu);

	*intervals = (struct interval_scan){
		.query = *query,
		.filter = *query->filter,
		.window = { query->filter->from, query->filter->to ?: UINT64_MAX },
		.flags = flags,
		.calls = query_events_of_type(profile, &event_type_calls),
	};

	bool cancelled = flags & INTERVALS_NO_IDLE && flags & INTERVALS_WAITS &&
			 !waiters_find_idle(&intervals->waiters, query, 0);

	intervals->filter.from = intervals->filter.to = 0;
	intervals->query.filter = &intervals->filter;
	scan_init(&intervals->scan, &intervals->query,
		  SCAN_ALL_EVENTS | (flags & INTERVALS_LINES ? SCAN_LINES : SCAN_PATHS));
	intervals->scan.cancelled |= cancelled;
	intervals->scan.events = (flags & INTERVALS_WAITS ? waits : 0) |
				 (flags & INTERVALS_CALLS ? intervals->calls : 0);
	if (!intervals->scan.events)
		intervals->next_segment = profile->segments.count;
}

bool interval_scan_finish(struct interval_scan *intervals)
{
	map_for_each(slot, &intervals->open)
		free(slot->pointer);
	map_deinit(&intervals->open);
	vec_free(&intervals->abandoned);
	wakeups_destroy(intervals->wakeups);
	map_deinit(&intervals->waker_sites);
	map_deinit(&intervals->thread_names);
	arena_deinit(&intervals->arena);
	waiters_deinit(&intervals->waiters);
	return scan_finish(&intervals->scan);
}

static bool intervals_overlap(const struct interval_scan *intervals, uint64_t start, uint64_t end)
{
	return start < intervals->window.to &&
	       (end > intervals->window.from || start >= intervals->window.from);
}

static bool intervals_select(const struct interval_scan *intervals,
			     const struct open_interval *open)
{
	const struct whole_interval *interval = &open->interval;

	return open->passes &&
	       intervals_overlap(intervals, interval->start, interval->start + interval->duration);
}

static uint32_t intervals_waiting_site(struct interval_scan *intervals, uint32_t path)
{
	struct scan *scan = &intervals->scan;

	return scan->paths->nodes.at[waiters_classify(&intervals->waiters, scan, path).caller].site;
}

/* A call's stack is that at its first instruction, where other code may be inlined. */
static uint32_t intervals_called_path(const struct paths *paths, uint32_t path)
{
	while (path >= STACK_ROOTS && paths->sites.at[paths->nodes.at[path].site].inlined)
		path = paths->nodes.at[path].parent;
	return path;
}

static bool function_passes_wakeup_on(const char *name)
{
	return strstr(name, "wake") || strstr(name, "ttwu") || strstr(name, "trace_") ||
	       strstr(name, "traceiter") || text_starts_with(name, "complete") ||
	       wait_classify(name, true).scheduler;
}

/* In a stack with no user code: the thread's exit, or else the innermost code that asked to wake.
 */
static uint32_t intervals_kernel_waker(struct scan *scan, uint32_t path)
{
	const struct paths *paths = scan->paths;
	uint32_t found = 0;

	for (; path >= STACK_ROOTS; path = paths->nodes.at[path].parent) {
		uint32_t site = paths->nodes.at[path].site;
		const char *name = paths->sites.at[site].function;

		if (paths->sites.at[site].kind != SITE_KERNEL)
			break;
		if (scan_hides(scan, site))
			continue;
		if (wait_classify(name, true).no_user_stack)
			return site;
		if (!found && !function_passes_wakeup_on(name))
			found = site;
	}
	return found;
}

static uint32_t intervals_waking_site(struct interval_scan *intervals, const struct waker *waker)
{
	uint32_t path = waker->path;
	uint32_t site = intervals_waiting_site(intervals, path);

	if (waker_is_task(waker) && interval_scan_site(intervals, site)->kind != SITE_KERNEL)
		return site;
	if (!map_get(&intervals->waker_sites, path))
		map_put(&intervals->waker_sites, path,
			(intervals_kernel_waker(&intervals->scan, path) ?: site) + 1);
	return (uint32_t)map_get(&intervals->waker_sites, path) - 1;
}

static void intervals_find_waker(struct interval_scan *intervals, struct whole_interval *wait)
{
	const struct segment *segment = intervals->segment;

	if (!intervals->wakeups)
		intervals->wakeups = wakeups_create(segment);

	const struct wakeup_row *row =
		wakeups_find(intervals->wakeups, wait->slice.thread, wait->start, wait->slice.time);

	if (!row)
		return;
	wait->waker = (struct waker){ .known = true,
				      .cause = row->cause,
				      .time = row->time,
				      .segment = segment,
				      .thread = row->waker,
				      .path = intervals->scan.path_of[row->stack] };
	wait->waker.site = intervals_waking_site(intervals, &wait->waker);
}

static void intervals_add_slice(struct interval_scan *intervals, struct open_interval *open,
				const struct sample_row *slice)
{
	struct whole_interval *interval = &open->interval;
	struct scan *scan = &intervals->scan;

	interval->segment = intervals->segment;
	interval->slice = *slice;
	interval->duration += slice->weight;
	interval->slices +=
		intervals_overlap(intervals, sub_or_zero(slice->time, slice->weight), slice->time);
	interval->is_open = slice->flags & SAMPLE_OPEN;
	interval->is_untimed = slice->flags & SAMPLE_UNTIMED;
	open->passes = scan->plain || scan_filter_sample(scan, slice);
	interval->path = scan->path_of[slice->stack];
	if (interval->is_call) {
		interval->path = intervals_called_path(scan->paths, interval->path);
		interval->site = scan->paths->nodes.at[interval->path].site;
		return;
	}
	interval->site = intervals_waiting_site(intervals, interval->path);
	if (intervals->flags & INTERVALS_WAKERS && slice->wait != WAIT_CPU &&
	    intervals->segment->rows.wakeups.count)
		intervals_find_waker(intervals, interval);
}

static struct whole_interval intervals_begin(const struct interval_scan *intervals,
					     const struct sample_row *slice, uint64_t serial)
{
	struct whole_interval interval = { .start = sub_or_zero(slice->time, slice->weight),
					   .serial = serial,
					   .is_call = intervals->calls >> slice->event & 1,
					   .is_cut = slice->flags & SAMPLE_CONTINUED };

	/* Its earlier slices lie before the window. */
	for (size_t i = intervals->next_segment - 1; interval.is_cut && i--;) {
		const struct tail *tail = cache_tail(intervals->query.profile->segments.at[i],
						     slice_key(serial, slice));

		if (!tail || !slices_meet(tail->end, interval.start))
			break;
		interval.start = tail->start;
		interval.duration += tail->duration;
		interval.is_cut = tail->is_continued;
	}
	return interval;
}

/* For an interval that gets no further slice. Its key stays in the map. */
static void intervals_abandon(struct interval_scan *intervals, struct open_interval *open)
{
	if (intervals_select(intervals, open))
		vec_push(&intervals->abandoned, open->interval);
	free(open);
}

/* The last goes first: within a thread, the innermost call. */
static int intervals_compare_abandoned(const void *left, const void *right)
{
	const struct whole_interval *a = left, *b = right;
	int order = COMPARE(b->serial, a->serial);

	order = order ?: COMPARE(b->is_call, a->is_call);
	return order ?: COMPARE(a->slice.depth, b->slice.depth);
}

static void intervals_abandon_before(struct interval_scan *intervals, uint64_t time)
{
	VEC(uint64_t) keys = { 0 };

	map_for_each(slot, &intervals->open) {
		struct open_interval *open = slot->pointer;

		if (open->interval.slice.time > time)
			continue;
		vec_push(&keys, slot->key);
		intervals_abandon(intervals, open);
	}
	vec_for_each(key, &keys)
		map_remove(&intervals->open, *key);
	vec_free(&keys);
	vec_sort(&intervals->abandoned, intervals_compare_abandoned);
}

/* Whether the slice ends an interval that is selected, which is then `current`. */
static bool intervals_take(struct interval_scan *intervals, const struct sample_row *slice)
{
	bool is_part = slice->flags & (SAMPLE_CONTINUED | SAMPLE_OPEN);
	uint64_t start = sub_or_zero(slice->time, slice->weight);
	uint64_t serial = intervals->segment->rows.threads.at[slice->thread].serial;

	if ((intervals->only_thread && serial != intervals->only_thread) ||
	    (!is_part && !intervals_overlap(intervals, start, slice->time)))
		return false;

	uint64_t key = is_part ? slice_key(serial, slice) : 0;
	struct open_interval *before = is_part ? map_get_pointer(&intervals->open, key) : NULL;
	struct open_interval open;

	if (before && slice->flags & SAMPLE_CONTINUED &&
	    slices_meet(before->interval.slice.time, start)) {
		open = *before;
		free(before);
	} else {
		if (before)
			intervals_abandon(intervals, before);
		open.interval = intervals_begin(intervals, slice, serial);
	}
	intervals_add_slice(intervals, &open, slice);
	if (open.interval.is_open) {
		map_put_pointer(&intervals->open, key, mem_copy(&open, sizeof(open)));
		return false;
	}
	if (before)
		map_remove(&intervals->open, key);
	intervals->current = open.interval;
	return intervals_select(intervals, &open);
}

/* Lets the scan forget its paths, and adds those of the open intervals again. */
static void intervals_trim_paths(struct interval_scan *intervals)
{
	struct paths *paths = intervals->scan.paths;

	if (intervals->flags & INTERVALS_KEEP_PATHS || !scan_paths_are_full(&intervals->scan))
		return;

	AUTO_FREE struct path *old = mem_copy(paths->nodes.at, paths->nodes.count * sizeof(*old));

	scan_trim_paths(&intervals->scan);
	intervals->waiters.by_path.count = 0;
	map_deinit(&intervals->waker_sites);
	intervals->trims++;
	map_for_each(slot, &intervals->open) {
		struct whole_interval *interval =
			&((struct open_interval *)slot->pointer)->interval;

		interval->path = paths_restore(paths, old, interval->path);
		interval->waker.path = paths_restore(paths, old, interval->waker.path);
	}
}

/* For a segment after the window: extends the open intervals, unless one of them ends in it. */
static bool intervals_pass_over(struct interval_scan *intervals, const struct segment *segment)
{
	map_for_each(slot, &intervals->open) {
		const struct open_interval *open = slot->pointer;

		if (!intervals_select(intervals, open))
			continue;

		const struct tail *tail = cache_tail(segment, slot->key);

		if (!tail || !tail->is_continued ||
		    !slices_meet(open->interval.slice.time, tail->start))
			return false;
	}
	map_for_each(slot, &intervals->open) {
		struct open_interval *open = slot->pointer;

		if (!intervals_select(intervals, open))
			continue;

		const struct tail *tail = cache_tail(segment, slot->key);

		open->interval.duration += tail->duration;
		open->interval.slice.time = tail->end;
	}
	return true;
}

static void intervals_enter_next(struct interval_scan *intervals)
{
	size_t index = intervals->next_segment++;
	const struct segment *segment = intervals->query.profile->segments.at[index];
	const struct cache *cache = cache_of(segment);

	wakeups_destroy(intervals->wakeups);
	intervals->wakeups = NULL;
	if (cache->last < intervals->window.from ||
	    (cache->first >= intervals->window.to && intervals_pass_over(intervals, segment)))
		return;
	intervals_trim_paths(intervals);
	if (!scan_enter_segment(&intervals->scan, index))
		return;
	intervals->segment = segment;
	intervals->next = segment->rows.samples.at;
	intervals->end = intervals->next + segment->rows.samples.count;
}

/* A wait for a mutex or a disk counts in any thread: that is what a rare stall looks like. */
static bool intervals_is_idle(struct interval_scan *intervals, const struct whole_interval *wait)
{
	if (wait->is_call || wait->slice.flags & SAMPLE_IN_CALL ||
	    !waiters_is_idle(&intervals->waiters, wait->segment, &wait->slice))
		return false;

	struct waiter waiter = waiters_classify(&intervals->waiters, &intervals->scan, wait->path);

	return !waiter.never_idle && wait->slice.wait != WAIT_CPU &&
	       (waiter.for_work || wait->slice.wait == WAIT_POLL || wait->is_open);
}

/* Finishes `current`, and says whether to give it. */
static bool intervals_give(struct interval_scan *intervals)
{
	struct whole_interval *interval = &intervals->current;
	struct window window = intervals->window;
	uint64_t end = interval->start + interval->duration;

	interval->weight = sub_or_zero(MIN(end, window.to), MAX(interval->start, window.from));
	if (!intervals_is_idle(intervals, interval))
		return true;
	intervals->idle_waits++;
	return false;
}

const struct whole_interval *interval_scan_next(struct interval_scan *intervals)
{
	const struct profile *profile = intervals->query.profile;
	struct scan *scan = &intervals->scan;

	while (!scan->cancelled) {
		while (intervals->next < intervals->end) {
			const struct sample_row *slice = intervals->next++;

			if (!((intervals->end - slice) % STRETCH) && !scan_go_on(scan))
				return NULL;
			if (scan->events >> slice->event & 1 && intervals_take(intervals, slice) &&
			    intervals_give(intervals))
				return &intervals->current;
		}

		bool is_over = intervals->next_segment == profile->segments.count;

		if (!intervals->abandoned.count && intervals->open.count)
			intervals_abandon_before(
				intervals,
				is_over ? UINT64_MAX
					: sub_or_zero(profile->segments.at[intervals->next_segment]
							      ->start,
						      SLICE_TIME_MAX));
		while (intervals->abandoned.count) {
			intervals->current = intervals->abandoned.at[--intervals->abandoned.count];
			if (intervals_give(intervals))
				return &intervals->current;
		}
		if (is_over)
			break;
		intervals_enter_next(intervals);
	}
	return NULL;
}

static const char *intervals_thread_name(struct interval_scan *intervals, const struct waker *waker)
{
	const char *name =
		segment_text(waker->segment, waker->segment->rows.threads.at[waker->thread].name);
	const char *kept = map_get_pointer(&intervals->thread_names, site_hash(name));

	if (!kept) {
		AUTO_FREE char *text = mem_printf("[%s]", *name ? name : "unknown");

		kept = arena_strdup(&intervals->arena, text);
		map_put_pointer(&intervals->thread_names, site_hash(name), kept);
	}
	return kept;
}

const char *interval_scan_waker_name(struct interval_scan *intervals,
				     const struct whole_interval *wait)
{
	if (waker_is_task(&wait->waker))
		return wait->waker.site ? interval_scan_site(intervals, wait->waker.site)->function
					: intervals_thread_name(intervals, &wait->waker);
	if (wait->waker.known)
		return wait->waker.cause == WAKEUP_TIMER ? "[timer]" : "[interrupt]";
	if (wait->slice.wait == WAIT_CPU)
		return "[preempted]";
	if (wait->is_open)
		return "[still waiting]";
	return query_run(intervals->query.profile).flags & RUN_WAKERS ? "[unknown]"
								      : "[not recorded]";
}

void interval_scan_note_idle(const struct interval_scan *intervals, struct sheet *sheet)
{
	if (intervals->idle_waits)
		sheet_note(
			sheet,
			"Left out: %s wait%s of idle threads for work. Choose such a thread to see them.",
			text_count(intervals->idle_waits).text,
			intervals->idle_waits == 1 ? "" : "s");
}

const char *intervals_why_no_wakers(const struct profile *profile)
{
	uint32_t flags = query_run(profile).flags;

	if (flags & RUN_WAKERS)
		return NULL;
	if (!query_events_of_type(profile, &event_type_off_cpu))
		return "This run has no waits, and so no wakers. Record with --off-cpu.";
	if (flags & RUN_IMPORTED)
		return "Wakers are not read from a perf.data. Record with `sampletop record --off-cpu`.";
	/* The back end that could not record them has said why. */
	vec_for_each(segment, &profile->segments)
		vec_for_each(notice, &(*segment)->rows.notices)
			if (text_starts_with(segment_text(*segment, notice->text),
					     "Wakers are not recorded"))
				return segment_text(*segment, notice->text);
	return "Wakers were not recorded: that needs the module or root, and a version after 1.0.";
}

const char *intervals_why_some_lack_wakers(const struct profile *profile)
{
	if (!(query_run(profile).flags & RUN_OWN_WAKERS))
		return NULL;
	return "Waits that a timer, a device or another process ended may have no waker: perf_event_open watches only the target. The module sees them all, and so does -a.";
}

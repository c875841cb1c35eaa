// SPDX-License-Identifier: GPL-2.0-or-later
/* The latency queries against a simulated run, whose whole waits and calls are known. */
#include "base/clock.h"
#include "query/intervals.h"
#include "query/views/latency.h"
#include "query/views/summary.h"
#include "sketch.h"
#include "unit.h"

enum {
	THREADS = 4,
	DEPTH_MAX = 3,
	NAMES = 3,
	TIMER = NAMES, /* as a waker */
	NO_WAKER,
};

static const char *const called[NAMES] = { "handle", "parse", "query" };
static const char *const waiting[NAMES] = { "take", "fetch", "nap" };
static const char *const working[NAMES] = { "add", "mix", "sort" };
static const char *const waking[] = { "give", "post", "drop", "[timer]", "[unknown]" };

/* A wait, a call, or a CPU sample, which has no length. */
struct fact {
	uint64_t start, end;
	uint32_t thread;
	uint8_t event, name, waker, depth;
	bool is_open, is_untimed;
	uint64_t since; /* the end of its last slice */
	size_t around;	/* the fact of the call around it, plus 1 */
};

struct model {
	struct sketch sketch;
	uint64_t seed;
	VEC(struct fact) facts;
	size_t calls[THREADS + 1], waits[THREADS + 1]; /* the innermost open fact, plus 1 */
	VEC(uint64_t) values;
};

static uint64_t model_random(struct model *model, uint64_t below)
{
	return (unit_random(&model->seed) >> 8) % below;
}

static void model_slice(struct model *model, struct fact *fact, bool is_open)
{
	bool is_call = fact->event == SKETCH_CALLS;
	/* Many different callers, so that a swapped copy has to forget its paths. */
	AUTO_FREE char *stack = mem_printf(
		is_call ? "main;f%u;%s;+inlined" : "main;f%u;%s;libc.so.6!flock;[kernel]!schedule",
		(unsigned)(fact->start % 23), (is_call ? called : waiting)[fact->name]);

	fact->end = model->sketch.time;
	fact->is_open = is_open;
	sketch_add(
		&model->sketch, stack,
		(struct sample_row){ .time = fact->end,
				     .weight = fact->end - fact->since,
				     .thread = fact->thread,
				     .event = fact->event,
				     .wait = is_call ? WAIT_NONE : WAIT_LOCK,
				     .depth = fact->depth,
				     .flags = (fact->since > fact->start ? SAMPLE_CONTINUED : 0) |
					      (is_open ? SAMPLE_OPEN : 0) |
					      (fact->is_untimed ? SAMPLE_UNTIMED : 0) });
	fact->since = fact->end;
}

static size_t model_begin(struct model *model, uint32_t thread, uint8_t event)
{
	size_t around = model->calls[thread];
	uint64_t now = model->sketch.time;

	vec_push(&model->facts,
		 (struct fact){ .start = now,
				.end = now,
				.since = now,
				.thread = thread,
				.event = event,
				.name = (uint8_t)model_random(model, NAMES),
				.waker = NO_WAKER,
				.depth = around && event == SKETCH_CALLS
						 ? model->facts.at[around - 1].depth + 1
						 : 0,
				.around = around });
	return model->facts.count;
}

static void model_wake(struct model *model, struct fact *wait)
{
	AUTO_FREE char *stack =
		mem_printf("main;%s;libc.so.6!write;[kernel]!try_to_wake_up",
			   waking[wait->waker = (uint8_t)model_random(model, TIMER + 1)]);

	builder_add(
		&model->sketch.builder, TABLE_WAKEUP,
		&(struct wakeup_row){ .time = model->sketch.time,
				      .thread = wait->thread,
				      .waker = wait->thread % THREADS + 1,
				      .stack = sketch_stack(&model->sketch, stack),
				      .cause = wait->waker == TIMER ? WAKEUP_TIMER : WAKEUP_TASK });
}

/* The last thread seldom moves, so that its intervals last through whole segments. */
static void model_step(struct model *model)
{
	uint32_t thread = model_random(model, 60) ? 1 + model_random(model, THREADS - 1) : THREADS;
	struct fact *wait =
		model->waits[thread] ? &model->facts.at[model->waits[thread] - 1] : NULL;
	struct fact *call =
		model->calls[thread] ? &model->facts.at[model->calls[thread] - 1] : NULL;
	uint64_t choice = model_random(model, 4);

	if (wait && wait->waker == NO_WAKER && choice) {
		model_wake(model, wait);
	} else if (wait) {
		model_slice(model, wait, false);
		model->waits[thread] = 0;
	} else if (choice == 0) {
		model->waits[thread] = model_begin(model, thread, SKETCH_OFF_CPU);
	} else if (choice == 1 && (!call || call->depth < DEPTH_MAX)) {
		model->calls[thread] = model_begin(model, thread, SKETCH_CALLS);
	} else if (choice == 2 && call) {
		call->is_untimed = !model_random(model, 12);
		model_slice(model, call, false);
		model->calls[thread] = call->around;
	} else {
		size_t fact = model_begin(model, thread, SKETCH_CLOCK);

		sketch_add(&model->sketch, working[model->facts.at[fact - 1].name],
			   (struct sample_row){
				   .time = model->sketch.time, .weight = 7, .thread = thread });
	}
}

static void model_grow(struct model *model, unsigned steps)
{
	while (steps--) {
		model->sketch.time += 2 + model_random(model, 50 * USEC);
		model_step(model);
	}
	model->sketch.time += USEC;
	for (uint32_t thread = 1; thread <= THREADS; thread++) {
		if (model->waits[thread])
			model_slice(model, &model->facts.at[model->waits[thread] - 1], true);
		for (size_t call = model->calls[thread]; call;
		     call = model->facts.at[call - 1].around)
			model_slice(model, &model->facts.at[call - 1], true);
	}
	sketch_flush(&model->sketch);
}

/* What a query asks. */
struct selection {
	struct filter filter;
	struct query query;
	bool odd_threads;
	int calls; /* 1 for the slow calls of handle, -1 for its fast ones, or 0 */
	uint64_t limit;
};

static bool fact_is_timed(const struct fact *fact)
{
	return !fact->is_open && !fact->is_untimed;
}

static bool model_is_in_calls(const struct model *model, const struct selection *selection,
			      const struct fact *fact)
{
	const struct fact *outermost = NULL;

	for (; fact; fact = fact->around ? &model->facts.at[fact->around - 1] : NULL)
		if (fact->event == SKETCH_CALLS && !fact->name && !fact->is_untimed)
			outermost = fact;
	if (!outermost)
		return false;
	if (outermost->end - outermost->start >= selection->limit)
		return selection->calls > 0;
	return selection->calls < 0 && !outermost->is_open;
}

/* Its weight in the selection, which is 0 if it is left out. */
static uint64_t model_weight(const struct model *model, const struct selection *selection,
			     const struct fact *fact)
{
	if ((selection->odd_threads && fact->thread % 2 == 0) ||
	    (selection->calls && !model_is_in_calls(model, selection, fact)))
		return 0;
	if (fact->event == SKETCH_CLOCK)
		return filter_takes_time(&selection->filter, fact->start) ? 7 : 0;
	return filter_overlap(&selection->filter, fact->end, fact->end - fact->start);
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t model_percentile(struct model *model, unsigned percent)
{
	vec_sort(&model->values, compare_values);
	return model->values.count ? model->values.at[MIN(model->values.count * percent / 100,
							  model->values.count - 1)]
				   : 0;
}

static void selection_init(struct selection *selection, struct model *model,
			   const struct profile *profile)
{
	struct filter *filter = &selection->filter;
	unsigned percent = (unsigned)model_random(model, 101);
	AUTO_FREE char *calls = mem_printf("handle:p%u", percent);
	struct error err = { 0 };

	*selection = (struct selection){
		.query = { .profile = profile, .filter = filter, .most_rows = 5 },
		.odd_threads = !model_random(model, 3)
	};
	selection->calls = (int)model_random(model, 3) - 1;
	if (model_random(model, 3)) {
		filter->from = model_random(model, profile->end);
		filter->to = filter->from + 1 +
			     model_random(model, profile->end >> model_random(model, 8));
	}
	model->values.count = 0;
	vec_for_each(fact, &model->facts)
		if (fact->event == SKETCH_CALLS && !fact->name && fact_is_timed(fact))
			vec_push(&model->values, fact->end - fact->start);
	selection->limit = model_percentile(model, percent);
	ck_assert(!selection->odd_threads || filter_add(filter, FILTER_PID, "10", &err));
	ck_assert(!selection->calls ||
		  filter_add(filter, selection->calls > 0 ? FILTER_IN_CALLS : FILTER_IN_FAST_CALLS,
			     calls, &err));
}

static const char *fact_waker(const struct fact *wait)
{
	return wait->waker == NO_WAKER && wait->is_open ? "[still waiting]" : waking[wait->waker];
}

static uint64_t hash_interval(uint64_t start, uint64_t duration, uint64_t weight, uint64_t flags,
			      const char *function, const char *waker)
{
	return map_mix(map_mix(map_mix(start, duration), map_mix(weight, flags)),
		       map_mix(site_hash(function), site_hash(waker)));
}

static void check_intervals(const struct model *model, const struct selection *selection)
{
	uint64_t got = 0, wanted = 0, count = 0;
	struct interval_scan intervals;

	interval_scan_init(&intervals, &selection->query,
			   INTERVALS_WAITS | INTERVALS_CALLS | INTERVALS_WAKERS);
	for (const struct whole_interval *one; (one = interval_scan_next(&intervals)); count++) {
		const struct path *nodes = intervals.scan.paths->nodes.at;
		uint32_t path = one->is_call ? one->path : nodes[nodes[one->path].parent].parent;

		ck_assert(nodes[path].site == one->site && !one->is_cut);
		got += hash_interval(one->start, one->duration, one->weight,
				     one->serial << 2 | one->is_open << 1 | one->is_untimed,
				     interval_scan_site(&intervals, one->site)->function,
				     one->is_call ? "" : interval_scan_waker_name(&intervals, one));
	}
	ck_assert(interval_scan_finish(&intervals));
	vec_for_each(fact, &model->facts) {
		uint64_t weight = model_weight(model, selection, fact);
		bool is_call = fact->event == SKETCH_CALLS;

		if (!weight || fact->event == SKETCH_CLOCK)
			continue;
		count--;
		wanted += hash_interval(
			fact->start, fact->end - fact->start, weight,
			(10 + fact->thread) << 2 | fact->is_open << 1 | fact->is_untimed,
			(is_call ? called : waiting)[fact->name], is_call ? "" : fact_waker(fact));
	}
	ck_assert_uint_eq(count, 0);
	ck_assert_uint_eq(got, wanted);
}

static uint64_t count_in(const struct sheet *sheet, const char *name, const char *column)
{
	return sketch_row(sheet, name) ? sketch_cell(sheet, name, column).count : 0;
}

static void check_longest(struct model *model, const struct selection *selection)
{
	AUTO_SHEET sheet = longest_sheet(&selection->query);

	model->values.count = 0;
	vec_for_each(fact, &model->facts)
		if (fact->event != SKETCH_CLOCK && !fact->is_untimed &&
		    model_weight(model, selection, fact))
			vec_push(&model->values, fact->end - fact->start);
	vec_sort(&model->values, compare_values);
	ck_assert_uint_eq(sheet->rows.count, MIN(model->values.count, 5));
	for (size_t i = 0; i < sheet->rows.count; i++)
		ck_assert_uint_eq(
			sheet->rows.at[i]->cells[sheet_find_column(sheet, "duration_ns")].count,
			model->values.at[model->values.count - 1 - i]);
}

static void check_calls(struct model *model, const struct selection *selection)
{
	AUTO_SHEET sheet = calls_sheet(&selection->query);

	for (unsigned name = 0; name < NAMES; name++) {
		uint64_t calls = 0, total = 0;

		model->values.count = 0;
		vec_for_each(fact, &model->facts) {
			if (fact->event != SKETCH_CALLS || fact->name != name ||
			    !model_weight(model, selection, fact))
				continue;
			calls++;
			total += fact_is_timed(fact) ? fact->end - fact->start : 0;
			if (fact_is_timed(fact))
				vec_push(&model->values, fact->end - fact->start);
		}
		ck_assert_uint_eq(count_in(sheet, called[name], "calls"), calls);
		ck_assert_uint_eq(count_in(sheet, called[name], "total_ns"), total);
		ck_assert_uint_eq(count_in(sheet, called[name], "min_ns"),
				  model_percentile(model, 0));
		ck_assert_uint_eq(count_in(sheet, called[name], "p50_ns"),
				  model_percentile(model, 50));
		ck_assert_uint_eq(count_in(sheet, called[name], "p90_ns"),
				  model_percentile(model, 90));
		ck_assert_uint_eq(count_in(sheet, called[name], "max_ns"),
				  model_percentile(model, 100));
	}
}

static struct sheet *table_of(struct selection *selection, uint32_t event, enum key key)
{
	struct query query = selection->query;

	selection->filter.event = event + 1;
	keys_add(&query.by, key);

	struct sheet *sheet = views[0].build(&query);

	selection->filter.event = 0;
	return sheet;
}

static void check_tables(struct model *model, struct selection *selection)
{
	AUTO_SHEET waits = table_of(selection, SKETCH_OFF_CPU, KEY_FUNCTION);
	AUTO_SHEET wall = table_of(selection, EVENT_WALL, KEY_FUNCTION);

	for (unsigned name = 0; name < NAMES; name++) {
		uint64_t blocked = 0, running = 0;

		model->values.count = 0;
		vec_for_each(fact, &model->facts) {
			uint64_t weight =
				fact->name == name ? model_weight(model, selection, fact) : 0;

			running += fact->event == SKETCH_CLOCK ? weight : 0;
			blocked += fact->event == SKETCH_OFF_CPU ? weight : 0;
			if (weight && fact->event == SKETCH_OFF_CPU)
				vec_push(&model->values, weight);
		}
		ck_assert_uint_eq(count_in(waits, waiting[name], "self_weight"), blocked);
		ck_assert_uint_eq(count_in(waits, waiting[name], "waits"), model->values.count);
		ck_assert_uint_eq(count_in(waits, waiting[name], "p50_ns"),
				  model_percentile(model, 50));
		ck_assert_uint_eq(count_in(waits, waiting[name], "p99_ns"),
				  model_percentile(model, 99));
		ck_assert_uint_eq(count_in(waits, waiting[name], "max_ns"),
				  model_percentile(model, 100));
		ck_assert_uint_eq(count_in(wall, waiting[name], "lock_ns"), blocked);
		ck_assert_uint_eq(count_in(wall, working[name], "running_ns"), running);
	}
}

static void check_wakers(const struct model *model, struct selection *selection)
{
	AUTO_SHEET table = table_of(selection, SKETCH_OFF_CPU, KEY_WAKER);
	AUTO_SHEET outline = wakers_sheet(&selection->query);
	AUTO_SHEET pane =
		wakers_sheet_of(&selection->query, site_function_id("/bin/sketch", "take"));

	for (size_t waker = 0; waker < ARRAY_SIZE(waking); waker++) {
		uint64_t all = 0, of_take = 0;

		vec_for_each(fact, &model->facts) {
			if (fact->event != SKETCH_OFF_CPU || fact_waker(fact) != waking[waker])
				continue;
			all += model_weight(model, selection, fact);
			of_take += fact->name ? 0 : model_weight(model, selection, fact);
		}
		ck_assert_uint_eq(count_in(table, waking[waker], "self_weight"), all);
		ck_assert_uint_eq(count_in(outline, waking[waker], "wait_ns"), all);
		ck_assert_uint_eq(count_in(pane, waking[waker], "wait_ns"), of_take);
	}
}

/* A call's self time leaves out the selected calls directly in it. */
static void check_self_times(const struct model *model, struct selection *selection)
{
	AUTO_SHEET table = table_of(selection, SKETCH_CALLS, KEY_FUNCTION);
	uint64_t self[NAMES] = { 0 };
	struct summary summary;

	vec_for_each(fact, &model->facts) {
		const struct fact *around =
			fact->around ? &model->facts.at[fact->around - 1] : NULL;
		uint64_t weight =
			fact->event == SKETCH_CALLS ? model_weight(model, selection, fact) : 0;

		self[fact->name] += weight;
		if (around && model_weight(model, selection, around))
			self[around->name] -= weight;
	}
	for (size_t name = 0; name < NAMES; name++)
		ck_assert_uint_eq(count_in(table, called[name], "self_weight"), self[name]);
	selection->filter.event = SKETCH_CALLS + 1;
	ck_assert(summary_build(&summary, &selection->query));
	ck_assert_uint_eq(summary.weight, self[0] + self[1] + self[2]);
}

static void model_check(struct model *model, const struct profile *profile, unsigned times)
{
	while (times--) {
		struct selection selection;

		selection_init(&selection, model, profile);
		check_intervals(model, &selection);
		check_longest(model, &selection);
		check_calls(model, &selection);
		check_tables(model, &selection);
		check_wakers(model, &selection);
		check_self_times(model, &selection);
		filter_deinit(&selection.filter);
	}
}

static void model_init(struct model *model, uint64_t seed)
{
	*model = (struct model){ .sketch = { .all_events = true, .run_flags = RUN_WAKERS },
				 .seed = seed };
	sketch_start_segment(&model->sketch);
}

static void model_deinit(struct model *model)
{
	sketch_deinit(&model->sketch);
	vec_free(&model->facts);
	vec_free(&model->values);
}

TEST(latency_queries_of_a_growing_profile_agree_with_the_whole_intervals)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		CLEANUP(model_deinit) struct model model;

		model_init(&model, seed);
		model_grow(&model, 300);
		for (unsigned round = 0; round < 14; round++) {
			if (round % 3)
				sketch_start_segment(&model.sketch);
			model_grow(&model, (unsigned)model_random(&model, 90));
			model_check(&model, &model.sketch.profile, 5);
		}
	}
}

TEST(latency_queries_of_a_swapped_profile_agree_too)
{
	CLEANUP(model_deinit) struct model model;
	CLEANUP(swapped_sketch_deinit) struct swapped_sketch copy;

	model_init(&model, 9);
	for (unsigned round = 0; round < 8; round++) {
		model_grow(&model, 70);
		sketch_start_segment(&model.sketch);
	}
	model_grow(&model, 70);
	swapped_sketch_init(&copy, &model.sketch.profile);
	model_check(&model, &copy.profile, 14);
}

static bool give_up(void *left, double done UNUSED)
{
	return (*(int *)left)-- > 0;
}

TEST(a_latency_view_can_be_cancelled_at_every_call)
{
	static const char *const names[] = { "functions", "longest", "calls", "wakers", "health" };
	CLEANUP(model_deinit) struct model model;
	AUTO_FILTER filter = { .event = SKETCH_OFF_CPU + 1 };

	model_init(&model, 4);
	model_grow(&model, 100);
	sketch_start_segment(&model.sketch);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
		int left, allowed = 0;
		struct query query = { .profile = &model.sketch.profile,
				       .filter = &filter,
				       .by = { 1, { KEY_WAKER } },
				       .progress = give_up,
				       .progress_context = &left };
		struct sheet *sheet;

		model_grow(&model, 20);
		if (i == ARRAY_SIZE(names))
			filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_IN_CALLS,
								    .value = "handle:p50" });
		do {
			left = allowed++;
			sheet = view_find(names[i % ARRAY_SIZE(names)], NULL)->build(&query);
			ck_assert_int_eq(!sheet, left < 0);
		} while (!sheet);
		ck_assert_int_gt(allowed, 2);
		sheet_destroy(sheet);
	}
}

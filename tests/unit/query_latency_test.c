// SPDX-License-Identifier: GPL-2.0-or-later
/* The latency queries in cases that a simulated run does not have. */
#include "base/clock.h"
#include "query/views/latency.h"
#include "sketch.h"
#include "unit.h"

#define IN_MUTEX ";libc.so.6!pthread_mutex_lock;[kernel]!schedule"

static void add_wait(struct sketch *sketch, const char *stack, uint32_t thread, uint64_t from_ms,
		     uint64_t to_ms, uint8_t flags)
{
	sketch_add(sketch, stack,
		   (struct sample_row){ .time = to_ms * MSEC,
					.weight = (to_ms - from_ms) * MSEC,
					.thread = thread,
					.event = SKETCH_OFF_CPU,
					.wait = WAIT_LOCK,
					.flags = flags });
}

static void add_call(struct sketch *sketch, const char *stack, uint64_t duration)
{
	sketch_add(sketch, stack,
		   (struct sample_row){ .time = sketch->time + USEC + duration,
					.weight = duration,
					.thread = 1,
					.event = SKETCH_CALLS });
}

static struct query query_of(struct sketch *sketch)
{
	static const struct filter everything;

	return (struct query){ .profile = sketch_flush(sketch), .filter = &everything };
}

TEST(a_wait_with_a_missing_part_is_a_lower_bound)
{
	SKETCH(sketch, .time = 0);
	add_wait(&sketch, "no_start" IN_MUTEX, 1, 0, 400, SAMPLE_CONTINUED);
	add_wait(&sketch, "no_end" IN_MUTEX, 2, 100, 400, SAMPLE_OPEN);
	add_wait(&sketch, "before_gap" IN_MUTEX, 3, 200, 400, SAMPLE_OPEN);
	sketch_start_segment(&sketch);
	add_wait(&sketch, "whole" IN_MUTEX, 2, 500, 550, SAMPLE_OPEN);
	add_wait(&sketch, "whole" IN_MUTEX, 2, 550, 1000, SAMPLE_CONTINUED);
	add_wait(&sketch, "after_gap" IN_MUTEX, 3, 900, 1000, SAMPLE_CONTINUED);

	AUTO_FREE char *csv = sketch_report(query_of(&sketch), "csv", "longest");
	AUTO_FREE char *text = sketch_report(query_of(&sketch), "text", "longest");

	ASSERT_HOLDS(csv, "\nlock,whole,t2 (102),500000000,500000000,0,");
	ASSERT_HOLDS(csv, "\nlock,no_start,t1 (101),0,400000000,1,");
	ASSERT_HOLDS(csv, "\nlock,no_end,t2 (102),100000000,300000000,1,");
	ASSERT_HOLDS(csv, "\nlock,before_gap,t3 (103),200000000,200000000,1,");
	ASSERT_HOLDS(csv, "\nlock,after_gap,t3 (103),900000000,100000000,1,");
	ASSERT_HOLDS(text, "\n>=400 ms  0.000000 s  lock  no_start");
	ASSERT_HOLDS(text, "\nWakers were not recorded: ");
}

TEST(longest_leaves_out_idle_waits_and_keeps_the_stall_of_an_idle_thread)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { 0 };

	add_wait(&sketch, "main;libc.so.6!pthread_join;[kernel]!schedule", 1, 0, 10000, 0);
	add_wait(&sketch, "pool;libc.so.6!pthread_cond_wait;[kernel]!schedule", 2, 0, 9800, 0);
	add_wait(&sketch, "stall" IN_MUTEX, 2, 9800, 10000, 0);
	add_wait(&sketch, "busy" IN_MUTEX, 3, 9999, 10000, 0);

	struct query query = query_of(&sketch);
	AUTO_SHEET all = longest_sheet(&query);

	ck_assert_uint_eq(all->rows.count, 2);
	ck_assert_str_eq(all->rows.at[0]->function, "stall");
	ASSERT_HOLDS(all->notes.at[0], "Left out: 2 waits of idle threads");
	ck_assert(filter_narrow(&filter, &all->rows.at[0]->narrowing));
	query.filter = &filter;

	AUTO_SHEET chosen = longest_sheet(&query);

	ck_assert_str_eq(chosen->rows.at[0]->function, "pool");
}

TEST(a_waker_without_user_code_is_named_by_the_kernel_or_by_its_thread)
{
	static const struct {
		const char *stack, *name;
		enum wakeup_cause cause;
	} cases[] = {
		{ "[kernel]!do_exit;[kernel]!mm_release;[kernel]!futex_wake;[kernel]!try_to_wake_up",
		  "do_exit", WAKEUP_TASK },
		{ "[kernel]!kthread;[kernel]!end_io;[kernel]!complete;[kernel]!try_to_wake_up",
		  "end_io", WAKEUP_TASK },
		{ "", "[t2]", WAKEUP_TASK },
		{ "spin;[kernel]!net_rx_action;[kernel]!try_to_wake_up", "[interrupt]",
		  WAKEUP_INTERRUPT },
	};

	SKETCH(sketch, .run_flags = RUN_WAKERS);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		add_wait(&sketch, "main" IN_MUTEX, 1, 10 * i, 11 * i + 1, 0);
		builder_add(&sketch.builder, TABLE_WAKEUP,
			    &(struct wakeup_row){ sketch.time, 1, 2,
						  sketch_stack(&sketch, cases[i].stack),
						  cases[i].cause });
	}

	struct query query = query_of(&sketch);
	AUTO_SHEET sheet = wakers_sheet(&query);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_uint_eq(sketch_cell(sheet, cases[i].name, "wait_ns").count,
				  (i + 1) * MSEC);
		ck_assert_uint_eq(sketch_row(sheet, cases[i].name)->depth, 0);
	}
	ck_assert_uint_eq(sketch_row(sheet, "net_rx_action")->depth, 1);
	ck_assert(!sketch_row(sheet, "spin") && !sketch_cell(sheet, "[interrupt]", "thread").set);
}

TEST(wall_turns_cycles_into_time)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	builder_add(&sketch.builder, TABLE_EVENT,
		    &(struct event_row){ .id = SKETCH_CLOCK,
					 .name = builder_text(&sketch.builder, "cycles") });
	sketch_run(&sketch, "compute", 100);
	add_wait(&sketch, "block" IN_MUTEX, 1, 100, 150, 0);
	builder_add(
		&sketch.builder, TABLE_USAGE,
		&(struct usage_row){ .time = sketch.time, .span = sketch.time, .user = 25 * MSEC });

	struct query query = query_of(&sketch);

	query.filter = &(struct filter){ .event = EVENT_WALL + 1 };

	AUTO_SHEET sheet = views[0].build(&query);

	ck_assert_uint_eq(sketch_cell(sheet, "compute", "self_weight").count, 25 * MSEC);
	ck_assert_uint_eq(sketch_cell(sheet, "block", "self_weight").count, 50 * MSEC);
}

TEST(a_histogram_has_round_bounds_and_every_call)
{
	static const uint64_t durations[] = { 999, 1000, 1000, 1999, 2000, 70000 };
	static const uint64_t bounds[] = { 500, 1000, 2000, 5000, 10000, 20000, 50000, 100000 };
	static const uint64_t calls[] = { 1, 3, 1, 0, 0, 0, 1 };
	CLEANUP(call_table_deinit) struct call_table table;

	SKETCH(sketch, .all_events = true);
	for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
		add_call(&sketch, i % 2 ? "main;work.constprop.0" : "main;work", durations[i]);

	struct query query = query_of(&sketch);

	ck_assert(call_table_build(&table, &query));
	ck_assert_uint_eq(table.functions.count, 1);
	ck_assert_str_eq(table.functions.at[0].site.function, "work");

	struct call_histogram histogram = call_histogram(table.functions.at, 8);

	ck_assert_uint_eq(histogram.count, ARRAY_SIZE(calls));
	ck_assert_mem_eq(histogram.bounds, bounds, sizeof(bounds));
	ck_assert_mem_eq(histogram.calls, calls, sizeof(calls));
	ck_assert_uint_eq(call_histogram(table.functions.at, 100).count, 20);
	ck_assert_uint_eq(call_histogram(table.functions.at, 1).count, 3);
}

TEST(percentiles_of_very_many_values_are_close_and_marked)
{
	CLEANUP(distribution_deinit) struct distribution values = { 0 };

	for (uint64_t i = 0; i < DISTRIBUTION_EXACT_MAX; i++)
		distribution_add(&values, 1000 * i);
	ck_assert_uint_eq(distribution_percentile(&values, 50).count, 500 * values.count);
	ck_assert(!distribution_percentile(&values, 50).estimate);
	distribution_add(&values, UINT64_MAX);
	for (unsigned percent = 1; percent < 100; percent++) {
		struct cell cell = distribution_percentile(&values, percent);
		uint64_t rank = values.count * percent / 100;

		ck_assert(cell.estimate && cell.count >= 996 * rank && cell.count <= 1004 * rank);
	}
}

TEST(a_choice_of_calls_is_read_as_people_type_it)
{
	static const struct {
		const char *text, *function;
		uint64_t limit;
	} good[] = {
		{ " handle : P99.9 ", "handle", 999000 },
		{ "handle:5 MS", "handle", 5 * MSEC },
		{ "f:250us", "f", 250 * USEC },
		{ "f:0.5", "f", 500 * MSEC },
		{ "ns::p99", "ns::p99", 0 },
		{ "libx.so:parse", "libx.so:parse", 0 },
		{ "libx.so:A::b:p50", "libx.so:A::b", 500000 },
	};
	static const char *const bad[] = {
		"", ":p99", "f:", "f:p101", "f:p1.2.3", "f:5xs", "f:-1"
	};
	struct call_choice choice;
	struct error err = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		ck_assert_msg(call_choice_parse(&choice, "-x", good[i].text, &err), "%s",
			      err.message);
		ck_assert_str_eq(choice.function, good[i].function);
		ck_assert_uint_eq(choice.limit, good[i].limit);
		free(choice.function);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ck_assert_msg(!call_choice_parse(&choice, "-x", bad[i], &err) && err.usage, "%s",
			      bad[i]);
		free(choice.function);
	}
	ck_assert(call_name_matches("parse", "ns::parse(int) [clone .isra.0]", "/bin/a"));
	ck_assert(call_name_matches("libx:f", "f.part.1", "/lib/libx.so.1"));
	ck_assert(call_name_matches("b.c:work", "work [b.c]", "/bin/a"));
	ck_assert(!call_name_matches("work [b.c]", "work [c.c]", "/bin/a"));
	ck_assert(!call_name_matches("liby.so:f", "f", "/lib/libx.so.1"));
	ck_assert(!call_name_matches("parse", "parse_all", "/bin/a"));
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Every time comes from a clock, or is marked as an estimate and adds up to the clock's. */
#include "base/clock.h"
#include "query/health/health.h"
#include "query/views/readings.h"
#include "query/views/summary.h"
#include "sketch.h"
#include "unit.h"

static const struct filter everything;

static struct query query_of(struct sketch *sketch)
{
	return (struct query){ .profile = sketch_flush(sketch), .filter = &everything };
}

static void set_event(struct sketch *sketch, uint32_t id, const char *name, uint32_t flags)
{
	builder_add(&sketch->builder, TABLE_EVENT,
		    &(struct event_row){ .id = id,
					 .name = builder_text(&sketch->builder, name),
					 .flags = flags,
					 .frequency = 1000 });
}

static void add_usage(struct sketch *sketch, uint64_t time, uint64_t span, uint64_t user,
		      uint64_t kernel)
{
	builder_add(
		&sketch->builder, TABLE_USAGE,
		&(struct usage_row){ .time = time, .span = span, .user = user, .kernel = kernel });
	sketch->time = MAX(sketch->time, time);
}

/* Samples 100 us apart, from `start`. */
static void add_samples(struct sketch *sketch, const char *stack, unsigned count,
			struct sample_row sample)
{
	for (; count--; sample.time += 100 * USEC)
		sketch_add(sketch, stack, sample);
}

static void set_life(struct sketch *sketch, uint32_t id, uint64_t start, uint64_t end,
		     uint64_t cpu_time)
{
	builder_add(&sketch->builder, TABLE_THREAD,
		    &(struct thread_row){ .id = id,
					  .process = 2 - id % 2,
					  .tid = 100 + id,
					  .serial = 10 + id,
					  .start = start,
					  .end = end,
					  .cpu_time = cpu_time });
}

static void assert_time(struct cell cell, uint64_t milliseconds, bool is_estimate)
{
	ck_assert(cell.set);
	ck_assert_uint_eq(cell.count, milliseconds * MSEC);
	ck_assert_int_eq(cell.estimate, is_estimate);
}

/* A 3 GHz core. The period starts small, so the first 300 samples stand for almost no time. */
static void add_cycles(struct sketch *sketch)
{
	add_samples(sketch, "main;start", 300,
		    (struct sample_row){ .weight = 100000, .thread = 1 });
	add_samples(sketch, "main;work", 190,
		    (struct sample_row){ .time = 100 * MSEC, .weight = 3000000, .thread = 1 });
}

TEST(the_time_of_cycles_is_the_clock_s_whatever_the_number_of_samples)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	AUTO_FILTER filter = { 0 };

	set_event(&sketch, 0, "cycles", 0);
	add_cycles(&sketch);
	add_usage(&sketch, SEC, SEC, 150 * MSEC, 50 * MSEC);

	struct query query = query_of(&sketch);
	AUTO_SHEET all = views[0].build(&query);

	assert_time(sketch_cell(all, "work", "amount"), 190, true);
	assert_time(sketch_cell(all, "main", "total_amount"), 200, true);
	filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_FUNCTION, .value = "start" });
	query.filter = &filter;

	AUTO_SHEET one = views[0].build(&query);

	assert_time(sketch_cell(one, "start", "amount"), 10, true);
}

TEST(cycles_of_user_mode_share_out_only_the_user_time)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	set_event(&sketch, 0, "cycles:up", 0);
	add_cycles(&sketch);
	add_usage(&sketch, SEC, SEC, 100 * MSEC, 700 * MSEC);

	struct query query = query_of(&sketch);
	AUTO_SHEET sheet = views[0].build(&query);

	assert_time(sketch_cell(sheet, "work", "amount"), 95, true);
}

TEST(without_a_clock_cycles_are_shown_as_a_count)
{
	SKETCH(sketch, .run_flags = RUN_ENDED | RUN_IMPORTED);
	set_event(&sketch, 0, "cycles", 0);
	add_cycles(&sketch);

	AUTO_FREE char *text = sketch_report(query_of(&sketch), "text", "functions");

	ASSERT_HOLDS(text, " Count ");
	ASSERT_HOLDS(text, " 570,000,000 ");
}

TEST(threads_that_end_before_a_reading_keep_their_time_under_cycles)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	AUTO_FILTER filter = { 0 };

	set_event(&sketch, 0, "cycles", 0);
	/* Thread 1 is read. Of the short ones, 2 has its task clock and 4 has only samples. */
	set_life(&sketch, 2, 100 * MSEC, 400 * MSEC, 210 * MSEC);
	set_life(&sketch, 4, 100 * MSEC, 600 * MSEC, 0);
	add_samples(&sketch, "main", 300, (struct sample_row){ .weight = 2000000, .thread = 1 });
	add_samples(&sketch, "main", 200,
		    (struct sample_row){ .time = 200 * MSEC, .weight = 2000000, .thread = 2 });
	add_samples(&sketch, "main", 400,
		    (struct sample_row){ .time = 300 * MSEC, .weight = 2000000, .thread = 4 });
	builder_add(&sketch.builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ SEC, SEC, 300 * MSEC, 0, 0, 1 });
	add_usage(&sketch, SEC, SEC, 900 * MSEC, 0);

	struct query query = query_of(&sketch);
	AUTO_SHEET sheet = processes_sheet(&query);
	struct summary summary;

	assert_time(sketch_cell(sheet, "sketch (10)", "running_ns"), 300, false);
	assert_time(sketch_cell(sheet, "sketch (102)", "running_ns"), 210, false);
	assert_time(sketch_cell(sheet, "sketch (104)", "running_ns"), 400, true);
	assert_time(sketch_cell(sheet, "sketch (20)", "running_ns"), 610, true);

	filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_PID, .value = "20" });
	query.filter = &filter;
	ck_assert(summary_build(&summary, &query));
	ck_assert_uint_eq(summary.user, 610 * MSEC);
	ck_assert(summary.times_are_estimates);
}

TEST(page_faults_are_no_measure_of_time)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	set_event(&sketch, 0, "page-faults", 0);
	/* Thread 1 ran for half of the time that was read. In process 20, thread 2 was never read.
	 */
	set_life(&sketch, 1, 0, 600 * MSEC, 0);
	set_life(&sketch, 2, 100 * MSEC, 300 * MSEC, 0);
	add_samples(&sketch, "main", 100,
		    (struct sample_row){ .time = 200 * MSEC, .weight = 1, .thread = 2 });
	builder_add(&sketch.builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ 400 * MSEC, 400 * MSEC, 200 * MSEC, 0, 0, 1 });
	builder_add(&sketch.builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ 400 * MSEC, 400 * MSEC, 10 * MSEC, 0, 0, 4 });
	add_usage(&sketch, SEC, SEC, 500 * MSEC, 0);

	struct query query = query_of(&sketch);
	AUTO_SHEET sheet = processes_sheet(&query);

	assert_time(sketch_cell(sheet, "sketch (10)", "running_ns"), 300, true);
	assert_time(sketch_cell(sheet, "t4 (104)", "running_ns"), 10, false);
	ck_assert(!sketch_cell(sheet, "sketch (20)", "running_ns").set);
}

/* The samples reach 370 ms beyond the last reading. */
TEST(an_unfinished_run_has_time_for_its_newest_samples_and_a_true_rate)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main", 1370);
	add_usage(&sketch, SEC, SEC, SEC, 0);
	builder_add(&sketch.builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ SEC - 1, SEC - 1, SEC, 0, 0, 1 });

	struct query query = query_of(&sketch);
	AUTO_FREE char *text = sketch_report(query, "text", "functions");
	AUTO_FREE char *health = sketch_report(query, "csv", "health");
	AUTO_SHEET processes = processes_sheet(&query);

	ASSERT_HOLDS(text, "1.37 s elapsed, 1.0 cores busy: ~1.37 s user");
	ASSERT_HOLDS(health, "\nTrue rate,1000,Hz,100.000,");
	assert_time(sketch_cell(processes, "sketch (10)", "running_ns"), 1370, true);
}

TEST(a_reading_counts_only_from_the_oldest_segment_that_is_kept)
{
	SKETCH(sketch, .profile.time_budget = SEC, .run_flags = RUN_ENDED);
	struct summary summary;

	sketch_run(&sketch, "main", 2000);
	sketch_start_segment(&sketch);
	sketch_run(&sketch, "main", 2000);
	add_usage(&sketch, 4 * SEC, 3 * SEC, 3 * SEC, 0);

	struct query query = query_of(&sketch);

	ck_assert(summary_build(&summary, &query));
	ck_assert_uint_eq(summary.user, 2 * SEC);
}

TEST(time_in_short_tasks_is_warned_of_and_is_no_part_of_the_true_rate)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	sketch_run(&sketch, "main", 600);
	sketch_run(&sketch, UNSAMPLED_FUNCTION, 400);
	add_usage(&sketch, SEC, SEC, SEC, 0);

	struct query query = query_of(&sketch);
	AUTO_FREE char *text = sketch_report(query, "text", "functions");
	AUTO_FREE char *health = sketch_report(query, "csv", "health");

	ASSERT_HOLDS(text, "Warning:  40% in short tasks, not sampled;");
	ASSERT_HOLDS(health, "\nSamples,600,");
	ASSERT_HOLDS(health, "\nTrue rate,600,Hz,60.000,");
	ASSERT_HOLDS(health, "\n\"Short tasks, not sampled\",400000000,ns,40.000,1,");
}

TEST(time_that_nothing_accounts_for_is_warned_of)
{
	for (unsigned samples = 849; samples <= 850; samples++) {
		SKETCH(sketch, .run_flags = RUN_ENDED);
		struct summary summary;

		sketch_run(&sketch, "main", samples);
		add_usage(&sketch, SEC, SEC, SEC, 0);

		struct query query = query_of(&sketch);

		ck_assert(summary_build(&summary, &query));
		ck_assert_str_eq(summary.warnings[0],
				 samples < 850 ? "15% of CPU time has no samples" : "");
	}
}

TEST(user_time_of_brief_threads_that_has_no_samples_was_the_kernels)
{
	SKETCH(sketch, .run_flags = RUN_ENDED | RUN_NO_KERNEL);
	struct summary summary;

	sketch_run(&sketch, "main", 8);
	for (uint32_t thread = 1; thread <= 4; thread++)
		set_life(&sketch, thread, thread * MSEC, 20 * MSEC, 5 * MSEC);
	add_usage(&sketch, SEC, SEC, 18 * MSEC, 2 * MSEC);

	struct query query = query_of(&sketch);

	ck_assert(summary_build(&summary, &query));
	ck_assert_uint_eq(summary.user, 8 * MSEC);
	ck_assert_uint_eq(summary.unsampled_kernel, 12 * MSEC);
	ck_assert(summary.times_are_estimates);
}

static void add_group_samples(struct sketch *sketch, const char *stack, unsigned count,
			      const uint64_t weights[3])
{
	for (uint8_t event = 0; event < 3; event++)
		add_samples(sketch, stack, count,
			    (struct sample_row){
				    .weight = weights[event], .thread = 1, .event = event });
}

TEST(a_group_gives_ipc_and_misses_for_rows_with_enough_samples)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	set_event(&sketch, 0, "cpu/cycles/u", 0);
	set_event(&sketch, 1, "cache-misses:u", EVENT_MEMBER);
	set_event(&sketch, 2, "instructions:u", EVENT_MEMBER);
	add_group_samples(&sketch, "main;chase", 40, (uint64_t[]){ 4000, 50, 1000 });
	add_group_samples(&sketch, "main;add", 30, (uint64_t[]){ 1000, 0, 3500 });
	add_group_samples(&sketch, "main;rare", 29, (uint64_t[]){ 100, 1, 100 });

	struct query query = query_of(&sketch);
	AUTO_FREE char *csv = sketch_report(query, "csv", "functions");
	AUTO_FREE char *text = sketch_report(query, "text", "functions");

	ASSERT_HOLDS(csv,
		     ",total_weight,cache-misses:u,instructions:u,module,ipc,cache-misses:u_pki\n");
	ASSERT_HOLDS(csv, ",2000,40000,sketch,0.25,50\n");
	ASSERT_HOLDS(csv, ",0,105000,sketch,3.5,0\n");
	ASSERT_HOLDS(csv, ",29,2900,sketch,,\n");
	ASSERT_HOLDS(text, " IPC  cache-misses:u/ki ");
}

TEST(any_event_can_lead_the_group_but_a_ratio_needs_equal_modes)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	set_event(&sketch, 0, "instructions", 0);
	set_event(&sketch, 1, "branch-misses:k", EVENT_MEMBER);
	set_event(&sketch, 2, "cycles", EVENT_MEMBER);
	add_group_samples(&sketch, "main", 30, (uint64_t[]){ 2000, 5, 1000 });

	AUTO_FREE char *csv = sketch_report(query_of(&sketch), "csv", "functions");

	ASSERT_HOLDS(csv, ",module,ipc\n");
	ASSERT_HOLDS(csv, ",sketch,2\n");
}

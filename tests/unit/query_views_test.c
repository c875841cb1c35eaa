// SPDX-License-Identifier: GPL-2.0-or-later
/* The views that join samples with readings, on profiles whose contents are known. */
#include "base/clock.h"
#include "query/views/readings.h"
#include "sketch.h"
#include "unit.h"

static const struct filter everything;

static struct query query_of(struct sketch *sketch)
{
	return (struct query){ .profile = sketch_flush(sketch), .filter = &everything };
}

TEST(a_thread_without_a_cpu_is_runnable_and_the_rest_of_its_life_is_blocked)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main", 300);
	sketch.time = SEC;
	builder_add(&sketch.builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ SEC, SEC, 200 * MSEC, 100 * MSEC, 450 * MSEC, 1 });

	struct query query = query_of(&sketch);
	AUTO_SHEET sheet = processes_sheet(&query);

	ck_assert_uint_eq(sketch_cell(sheet, "sketch (10)", "running_ns").count, 300 * MSEC);
	ck_assert_uint_eq(sketch_cell(sheet, "sketch (10)", "runnable_ns").count, 450 * MSEC);
	ck_assert_uint_eq(sketch_cell(sheet, "sketch (10)", "blocked_ns").count, 250 * MSEC);
	ck_assert(!sketch_cell(sheet, "sketch (10)", "running_ns").estimate);
}

TEST(each_cpu_has_its_shares_and_its_top_process_and_function)
{
	SKETCH(sketch, .time = SEC);
	for (uint32_t i = 0; i < 5; i++)
		sketch_add(
			&sketch, i < 3 ? "main;first" : "main;second",
			(struct sample_row){ .weight = MSEC, .thread = 1 + i / 3, .cpu = i / 4 });
	builder_add(&sketch.builder, TABLE_CPU_TIME,
		    &(struct cpu_time_row){ SEC, SEC, 500 * MSEC, 200 * MSEC, 50 * MSEC, 0,
					    150 * MSEC, 100 * MSEC, 0, 2400000 });

	AUTO_FREE char *csv = sketch_report(query_of(&sketch), "csv", "cpus");

	ASSERT_HOLDS(
		csv,
		",75.000,50.000,20.000,5.000,0.000,10.000,15.000,2400,4,0,,sketch (10),first\n");
	ASSERT_HOLDS(csv, ",1,0,offline,sketch (20),second\n");
}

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

static const char *first_root(struct tree *tree)
{
	tree_sort(tree, TREE_BY_NAME);
	return tree_label_of(tree, tree->nodes.at[0].child)->name;
}

/* A process with one thread, whose row this returns. */
static uint32_t add_process(struct sketch *sketch, struct process_row process,
			    struct thread_row thread)
{
	struct builder *builder = &sketch->builder;

	process.id = thread.process = builder_new_id(builder, TABLE_PROCESS);
	thread.id = builder_new_id(builder, TABLE_THREAD);
	process.serial = thread.serial = thread.tid = process.pid;
	thread.name = process.name;
	builder_add(builder, TABLE_PROCESS, &process);
	builder_add(builder, TABLE_THREAD, &thread);
	return thread.id;
}

TEST(a_flame_graph_has_processes_as_roots_and_merges_many_by_name)
{
	SKETCH(sketch, .time = 0);
	const char *roots[] = { [0] = "main", [1] = "cc1 (501)", [TREE_PROCESS_ROOTS_MAX] = "cc1" };

	sketch_run(&sketch, "main", 1);
	for (uint32_t others = 0; others < ARRAY_SIZE(roots); others++) {
		struct query query = query_of(&sketch);
		AUTO_TREE tree = tree_build(&query, TREE_PROCESS_ROOTS);
		struct process_row process = { .pid = 501 + others,
					       .name = builder_text(&sketch.builder, "cc1") };

		if (roots[others])
			ck_assert_str_eq(first_root(tree), roots[others]);
		sketch_add(&sketch, "main",
			   (struct sample_row){ .weight = MSEC,
						.thread = add_process(&sketch, process,
								      (struct thread_row){ 0 }) });
	}
}

TEST(samples_split_by_core_type)
{
	SKETCH(sketch, .time = MSEC);
	for (uint16_t cpu = 0; cpu < 3; cpu++) {
		builder_add(&sketch.builder, TABLE_CPU,
			    &(struct cpu_row){ .id = cpu,
					       .type = builder_text(&sketch.builder,
								    cpu ? "E-core" : "P-core") });
		sketch_add(&sketch, "main",
			   (struct sample_row){ .weight = MSEC, .thread = 1, .cpu = cpu });
	}

	struct query query = query_of(&sketch);

	ck_assert(keys_parse(&query.by, "core-type", &(struct error){ 0 }));

	AUTO_SHEET sheet = views[0].build(&query);

	ck_assert_uint_eq(sketch_cell(sheet, "E-core", "self_samples").count, 2);
	ck_assert_uint_eq(sketch_cell(sheet, "P-core", "self_samples").count, 1);
}

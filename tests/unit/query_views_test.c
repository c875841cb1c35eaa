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
	SKETCH(sketch, .time = 0);
	sketch.time = SEC;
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

static void add_child(struct sketch *sketch, uint32_t pid, uint32_t parent, const char *name,
		      const char *arguments, uint64_t milliseconds)
{
	struct process_row process = { .pid = pid,
				       .parent = parent,
				       .name = builder_text(&sketch->builder, name),
				       .arguments = builder_text(&sketch->builder, arguments) };

	sketch_add(sketch, "main",
		   (struct sample_row){
			   .weight = milliseconds * MSEC,
			   .thread = add_process(sketch, process, (struct thread_row){ 0 }) });
}

#define CC1 "/usr/lib/gcc/x86_64-linux-gnu/12/cc1 -quiet "

static struct query sketch_build(struct sketch *sketch)
{
	sketch->time = SEC;
	add_child(sketch, 500, 0, "make", "make", 1);
	add_child(sketch, 501, 500, "ld", "/usr/bin/x86_64-linux-gnu-ld --as-needed -o program",
		  30);
	add_child(sketch, 502, 500, "gcc", "gcc -c parse.c", 2);
	add_child(sketch, 503, 502, "cc1", CC1 "-MF parse.d parse.c -O2", 47);
	add_child(sketch, 504, 500, "gcc", "gcc -c main.c", 3);
	add_child(sketch, 505, 504, "cc1", CC1 "-MF main.d -DMAIN /home/me/src/main.c -O2", 17);
	return query_of(sketch);
}

TEST(the_process_tree_sorts_by_the_time_of_whole_subtrees)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	struct query query = sketch_build(&sketch);
	AUTO_SHEET tree = process_tree_sheet(&query);
	AUTO_FREE char *list = sketch_report(query, "csv", "processes");
	const char *order[] = { "make (500)", "gcc (502)", "cc1 (503)",
				"ld (501)",   "gcc (504)", "cc1 (505)" };
	const unsigned subtrees[] = { 100, 49, 47, 30, 20, 17 };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		ck_assert_ptr_eq(tree->rows.at[i], sketch_row(tree, order[i]));
		ck_assert_double_eq_tol(sketch_cell(tree, order[i], "subtree_percent").number,
					subtrees[i], 1e-9);
		ck_assert_uint_eq(sketch_cell(tree, order[i], "subtree_running_ns").count,
				  subtrees[i] * MSEC);
	}
	ck_assert_ptr_null(strstr(list, "subtree"));
}

TEST(people_see_what_differs_between_compilers_and_scripts_see_all)
{
	SKETCH(sketch, .run_flags = RUN_ENDED);
	struct query query = sketch_build(&sketch);
	AUTO_FREE char *text = sketch_report(query, "text", "processes");
	AUTO_FREE char *csv = sketch_report(query, "csv", "processes");

	ASSERT_HOLDS(text, "  parse.c ... -MF parse.d\n");
	ASSERT_HOLDS(text, "  main.c ... -MF main.d -DMAIN\n");
	ASSERT_HOLDS(text, "  gcc -c main.c\n");
	ASSERT_HOLDS(text, "  /usr/bin/x86_64-linux-gnu-ld --as-needed -o program\n");
	ASSERT_HOLDS(csv, "," CC1 "-MF parse.d parse.c -O2");
}

TEST(an_idle_target_with_busy_children_is_not_called_blocked)
{
	SKETCH(sketch, .run_flags = RUN_ENDED | RUN_BUSY_CHILDREN);
	sketch.time = SEC;
	builder_add(&sketch.builder, TABLE_USAGE, &(struct usage_row){ .time = SEC, .span = SEC });

	AUTO_FREE char *text = sketch_report(query_of(&sketch), "text", "functions");

	ASSERT_HOLDS(text, "Add --descendants.");
	ck_assert_ptr_null(strstr(text, "--off-cpu"));
}

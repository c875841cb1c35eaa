// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"
#include "query/views/summary.h"
#include "query/tree/neighbours.h"
#include "query/tree/tables.h"
#include "sketch.h"
#include "unit.h"

static const struct filter everything;

static struct query sketch_program(struct sketch *sketch)
{
	sketch_run(sketch, "main;parse;parse;parse;+peek", 40);
	sketch_run(sketch, "main;parse", 10);
	sketch_run(sketch, "main;save;libc.so.6!write;[kernel]!sys_write", 30);
	sketch_start_segment(sketch);
	sketch_run(sketch, "~;parse;[jit]!hot", 20);
	return (struct query){ .profile = sketch_flush(sketch), .filter = &everything };
}

static void assert_report(struct query query, const char *format, const char *view,
			  const char *wanted)
{
	AUTO_FREE char *text = sketch_report(query, format, view);

	ck_assert_str_eq(text, wanted);
}

static void assert_filtered(enum filter_kind kind, const char *value, const char *wanted)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { .no_inline = kind == FILTER_NONE };
	struct query query = sketch_program(&sketch);

	ck_assert(!kind || filter_add(&filter, kind, value, &(struct error){ 0 }));
	query.filter = &filter;
	assert_report(query, "folded", "functions", wanted);
}

TEST(recursion_counts_once_and_cut_stacks_reach_no_root)
{
	SKETCH(sketch, .time = 0);
	assert_report(
		sketch_program(&sketch), "csv", "functions",
		"function,self_samples,total_samples,self_percent,total_percent,self_weight,total_weight,instructions,module\n"
		"peek,40,40,40.000,40.000,40000000,40000000,0,sketch\n"
		"sys_write,30,30,30.000,30.000,30000000,30000000,0,[kernel]\n"
		"hot,20,20,20.000,20.000,20000000,20000000,0,[jit]\n"
		"parse,10,70,10.000,70.000,10000000,70000000,0,sketch\n"
		"main,0,80,0.000,80.000,0,80000000,0,sketch\n"
		"save,0,30,0.000,30.000,0,30000000,0,sketch\n"
		"write,0,30,0.000,30.000,0,30000000,0,libc.so.6\n");
}

TEST(folded_marks_its_frames)
{
	assert_filtered(
		FILTER_COMM, " T1 ",
		"t1;[truncated];parse;hot_[j] 20\nt1;main;parse 10\n"
		"t1;main;parse;parse;parse;peek_[i] 40\nt1;main;save;write;sys_write_[k] 30\n");
}

TEST(filters_pick_and_hide)
{
	assert_filtered(FILTER_FUNCTION, "^pe+k", "t1;main;parse;parse;parse;peek_[i] 40\n");
	assert_filtered(FILTER_MODULE, "kernel", "t1;main;save;write;sys_write_[k] 30\n");
	assert_filtered(FILTER_FILE, "sketch.c",
			"t1;main;parse 10\nt1;main;parse;parse;parse;peek_[i] 40\n");
	assert_filtered(FILTER_FILE, "etch.c", "");
	assert_filtered(FILTER_PID, "20", "");
	assert_filtered(
		FILTER_HIDE, "parse|write|hot",
		"t1;[truncated];[hidden] 20\nt1;main 10\nt1;main;peek_[i] 40\nt1;main;save 30\n");
	assert_filtered(FILTER_NONE, NULL,
			"t1;[truncated];parse;hot_[j] 20\nt1;main;parse 10\n"
			"t1;main;parse;parse;parse 40\nt1;main;save;write;sys_write_[k] 30\n");
}

TEST(folding_keeps_a_function_once_in_a_stack)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;a;b;a;b;a;c", 5);
	sketch_run(&sketch, "main;a;a;a", 2);
	assert_report((struct query){ .profile = sketch_flush(&sketch), .fold_recursion = true },
		      "folded", "tree", "t1;main;a 2\nt1;main;a;c 5\n");
}

TEST(other_keys_group_frames)
{
	SKETCH(sketch, .time = 0);
	struct query query = sketch_program(&sketch);

	query.by = (struct keys){ 1, { KEY_MODULE } };
	assert_report(
		query, "folded", "functions",
		"t1;[truncated];sketch;[jit]_[j] 20\nt1;sketch 50\nt1;sketch;libc.so.6;[kernel]_[k] 30\n");
	query.by = (struct keys){ 2, { KEY_PROCESS, KEY_LINE } };

	AUTO_FREE char *text = sketch_report(query, "csv", "functions");

	ASSERT_HOLDS(text, "process,line,self_samples,total_samples,self_percent,total_percent");
	ASSERT_HOLDS(text, "\nsketch (10),/src/sketch.c:5,50,70,50.000,70.000");
	ASSERT_HOLDS(text, "\nsketch (10),sys_write (no line),30,30,");
}

TEST(callers_start_at_the_focus_and_count_a_stack_once)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { 0 };
	struct query query = sketch_program(&sketch);
	struct call_tree *calls = call_tree_create(tree_build(&query, TREE_RANKING));
	uint64_t parse = site_function_id("/bin/sketch", "parse");
	AUTO_SHEET callers = neighbours_sheet(calls, parse, NEIGHBOURS_CALLERS);
	AUTO_SHEET callees = neighbours_sheet(calls, parse, NEIGHBOURS_CALLEES);

	call_tree_destroy(calls);
	ck_assert_double_eq_tol(sketch_cell(callers, "main", "percent").number, 100.0 * 50 / 70,
				1e-9);
	ck_assert_double_eq_tol(sketch_cell(callers, "parse", "percent").number, 100.0 * 40 / 70,
				1e-9);
	ck_assert_double_eq_tol(sketch_cell(callers, "[truncated]", "percent").number,
				100.0 * 20 / 70, 1e-9);
	ck_assert_double_eq_tol(sketch_cell(callees, "peek", "percent").number, 100.0 * 40 / 70,
				1e-9);
	ck_assert_uint_eq(callees->rows.count, 3);

	filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_FUNCTION, .value = "parse" });
	query.filter = &filter;

	AUTO_SHEET upward = view_find("callers", NULL)->build(&query);

	ck_assert_uint_eq(upward->rows.count, 3);
	ck_assert_uint_eq(sketch_cell(upward, "parse", "total_samples").count, 70);
	ck_assert_uint_eq(sketch_cell(upward, "parse", "self_samples").count, 10);
	ck_assert_uint_eq(sketch_cell(upward, "main", "total_samples").count, 50);
	ck_assert_uint_eq(sketch_row(upward, "[truncated]")->depth, 1);
}

TEST(the_outline_opens_its_hottest_path)
{
	SKETCH(sketch, .time = 0);
	struct query query = sketch_program(&sketch);
	AUTO_TREE tree = tree_build(&query, 0);
	CLEANUP(map_deinit) struct map opened = { 0 };
	AUTO_SHEET first = tree_sheet(tree, &opened, 0);

	ck_assert_uint_eq(sketch_row(first, "peek")->depth, 4);
	ck_assert_uint_eq(sketch_row(first, "save")->flags & (ROW_PARENT | ROW_OPEN), ROW_PARENT);
	ck_assert_ptr_null(sketch_row(first, "write"));
	map_put(&opened, sketch_row(first, "save")->id, ROW_STATE_OPEN);
	map_put(&opened, sketch_row(first, "parse")->id, ROW_STATE_CLOSED);

	AUTO_SHEET second = tree_sheet(tree, &opened, 0);

	ck_assert_ptr_nonnull(sketch_row(second, "write"));
	ck_assert_ptr_null(sketch_row(second, "peek"));
}

TEST(members_are_columns_and_events_have_their_own_totals)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;slow", 3);
	sketch_run(&sketch, "main;fast", 1);
	sketch_add(&sketch, "main;slow",
		   (struct sample_row){ .weight = 100, .thread = 1, .event = SKETCH_MEMBER });
	sketch_add(&sketch, "main;fast",
		   (struct sample_row){ .weight = 900, .thread = 1, .event = SKETCH_MEMBER });

	struct query query = { .profile = sketch_flush(&sketch) };
	AUTO_FREE char *csv = sketch_report(query, "csv", "functions");
	AUTO_FREE char *text = sketch_report(query, "text", "functions");

	ASSERT_HOLDS(csv, "\nfast,1,1,25.000,25.000,1000000,1000000,900,");
	ASSERT_HOLDS(text, "90.0%  sketch  fast");
	ck_assert_ptr_null(strstr(text, "of instructions"));
	query.by = (struct keys){ 1, { KEY_EVENT } };
	assert_report(
		query, "csv", "functions",
		"event,self_samples,total_samples,self_percent,total_percent,self_weight,total_weight\n"
		"cpu-clock,4,4,100.000,100.000,4000000,4000000\ninstructions,2,2,100.000,100.000,1000,1000\n");
}

static void sketch_usage(struct sketch *sketch, uint64_t user, uint64_t kernel, uint64_t runnable)
{
	sketch_run(sketch, "main", 200);
	sketch->time = SEC;
	builder_add(&sketch->builder, TABLE_USAGE,
		    &(struct usage_row){ SEC, SEC, user, kernel, MSEC, MIB });
	builder_add(&sketch->builder, TABLE_TASK_TIME,
		    &(struct task_time_row){ SEC, SEC, user, kernel, runnable, 1 });
}

TEST(unsampled_kernel_time_has_a_row_for_people)
{
	SKETCH(sketch, .run_flags = RUN_NO_KERNEL);
	sketch_usage(&sketch, 200 * MSEC, 600 * MSEC, 0);

	struct query query = { .profile = sketch_flush(&sketch) };
	AUTO_FREE char *text = sketch_report(query, "text", "functions");
	AUTO_FREE char *csv = sketch_report(query, "csv", "functions");

	ASSERT_HOLDS(text, "1.00 s elapsed, 0.8 cores busy: 200 ms user, 600 ms kernel\n");
	ASSERT_HOLDS(text, "75.0%   75.0%  600 ms");
	ASSERT_HOLDS(text, "  [kernel, not sampled]\n");
	ASSERT_HOLDS(text, "75% in the kernel");
	ck_assert_ptr_null(strstr(csv, "not sampled"));
}

TEST(waiting_for_a_cpu_is_not_blocked)
{
	for (uint64_t runnable = 0; runnable < SEC; runnable += 700 * MSEC) {
		SKETCH(sketch, .time = 0);
		sketch_usage(&sketch, 200 * MSEC, 0, runnable);

		AUTO_FREE char *text = sketch_report(
			(struct query){ .profile = sketch_flush(&sketch) }, "text", "functions");

		ck_assert_int_eq(!strstr(text, "mostly blocked"), runnable != 0);
		ck_assert_int_eq(!strstr(text, "the event off-cpu shows"), runnable != 0);
	}
}

TEST(health_names_the_cause_and_the_module)
{
	SKETCH(sketch, .time = 0);
	struct builder *builder = &sketch.builder;

	sketch_run(&sketch, "main;work", 60);
	sketch_run(&sketch, "~;libz.so.1!deflate;work", 10);
	sketch_run(&sketch, "main;libz.so.1!deflate", 20);
	builder_add(
		builder, TABLE_MODULE,
		&(struct module_row){ .id = 2,
				      .path = builder_text(builder, "libz.so.1"),
				      .kind = MODULE_FILE,
				      .flags = MODULE_NO_SYMBOLS,
				      .advice = builder_text(builder, "install zlib1g-dbgsym") });
	builder_add(builder, TABLE_LOSS, &(struct loss_row){ 1, 10, 3, LOSS_RING_FULL });
	builder_add(builder, TABLE_COUNTER,
		    &(struct counter_row){ .name = builder_text(builder, "branches") });
	builder_add(
		builder, TABLE_COUNT,
		&(struct count_row){ .time = MSEC, .span = MSEC, .enabled = 100, .running = 25 });
	builder_add(builder, TABLE_SAMPLER,
		    &(struct sampler_row){ MSEC, MSEC, 4, 8000, 1000, 3000, 0, 1 });

	struct query query = { .profile = sketch_flush(&sketch) };
	AUTO_FREE char *csv = sketch_report(query, "csv", "health");
	AUTO_FREE char *text = sketch_report(query, "text", "functions");

	ASSERT_HOLDS(csv, "\nComplete stacks,80,,88.889,1,");
	ASSERT_HOLDS(csv, "\nlibz.so.1,10,,11.111,0,libz.so.1,2\n");
	ASSERT_HOLDS(csv, "\nlibz.so.1,20,,22.222,0,No symbols (install zlib1g-dbgsym).,1\n");
	ASSERT_HOLDS(csv, "\nLost samples,10,,10.000,1,");
	ASSERT_HOLDS(csv, "\nCPU 3,10,");
	ASSERT_HOLDS(csv, "\nbranches,,,25.000,");
	ASSERT_HOLDS(csv, "\nModule's handler,2000,ns,0.800,");
	ASSERT_HOLDS(text, "Warning:  10.0% lost, 11% of stacks cut, few samples");
}

TEST(a_warning_about_names_says_what_to_install)
{
	SKETCH(sketch, .time = 0);
	struct builder *builder = &sketch.builder;

	sketch_run(&sketch, "main;liba.so!liba.so+0x10", 10);
	sketch_run(&sketch, "main;libz.so!libz.so+0x4990", 30);
	sketch_run(&sketch, "main", 60);
	builder_add(
		builder, TABLE_MODULE,
		&(struct module_row){ .id = 3,
				      .path = builder_text(builder, "libz.so"),
				      .kind = MODULE_FILE,
				      .advice = builder_text(builder, "install zlib1g-dbgsym") });

	AUTO_FREE char *text = sketch_report((struct query){ .profile = sketch_flush(&sketch) },
					     "text", "functions");

	ASSERT_HOLDS(text, "Warning:  40% without names");
	ASSERT_HOLDS(text, "  libz.so: install zlib1g-dbgsym\n");
}

TEST(a_summary_says_what_eviction_took)
{
	SKETCH(sketch, .profile.time_budget = SEC);
	sketch_run(&sketch, "main;early", 2000);
	sketch_start_segment(&sketch);
	sketch_run(&sketch, "main;late", 2000);

	AUTO_FREE char *text = sketch_report((struct query){ .profile = sketch_flush(&sketch) },
					     "text", "functions");

	ASSERT_HOLDS(text, "leaves out the first 2.00 s of the run, which did not fit --memory");
}

TEST(late_names_replace_early_ones)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;early", 3000);
	sketch_run(&sketch, "main;late", 2000);

	struct query query = { .profile = sketch_flush(&sketch) };
	struct frame_row frame = sketch.profile.segments.at[0]->rows.frames.at[2];

	assert_report(query, "folded", "functions", "t1;main;early 3000\nt1;main;late 2000\n");
	frame.location = sketch.profile.segments.at[0]->rows.frames.at[3].location;
	builder_add(&sketch.builder, TABLE_FRAME, &frame);
	sketch_flush(&sketch);
	assert_report(query, "folded", "functions", "t1;main;late 5000\n");
}

TEST(the_command_of_a_report_is_quoted_and_exact)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { .from = 1500 * MSEC, .to = 10 * SEC };
	struct report report = { .query = sketch_program(&sketch),
				 .view = view_find("tree", NULL) };

	filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_FUNCTION, .value = "it's(a)" });
	report.query.filter = &filter;

	AUTO_FREE char *command = report_command(&report, "my run");

	ck_assert_str_eq(
		command,
		"sampletop report 'my run' --view tree --time 1.5,10 --function '^it'\\''s\\(a\\)$'");
}

TEST(the_command_of_an_export_is_one_that_is_accepted)
{
	SKETCH(sketch, .time = 0);
	struct report report = { .query = sketch_program(&sketch),
				 .view = view_find("processes", NULL),
				 .format = format_find("folded", NULL),
				 .baseline_file = "old" };
	AUTO_FREE char *stacks = report_command(&report, "new");

	ck_assert_str_eq(stacks, "sampletop report new --format folded");
	report.view = NULL;
	report.format = NULL;
	report.query.baseline = &(struct filter){ .to = SEC };

	AUTO_FREE char *windows = report_command(&report, "new");

	ck_assert_str_eq(windows, "sampletop report new --baseline 0,1");
}

TEST(a_pasted_name_matches_though_it_is_no_expression)
{
	static const char *const names[] = { "main.(*Server).run", "row::operator[](int)" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FILTER filter = { 0 };

		ck_assert(filter_add(&filter, FILTER_FUNCTION, names[i], &(struct error){ 0 }));
		ck_assert(filter_term_matches(&filter.terms.at[0], names[i]));
		ck_assert(!filter_term_matches(&filter.terms.at[0], names[!i]));
	}
}

TEST(folding_recursion_leaves_the_table_s_totals_alone)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;even;odd;even", 10);

	AUTO_SHEET sheet = views[0].build(&(struct query){ .profile = sketch_flush(&sketch),
							   .filter = &(struct filter){ 0 },
							   .fold_recursion = true });

	ck_assert_uint_eq(sketch_cell(sheet, "odd", "total_samples").count, 10);
}

TEST(a_large_flame_graph_keeps_its_widest_frames_and_says_so)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;pair", 2);
	for (unsigned i = 0; i < 12000; i++) {
		AUTO_FREE char *stack = mem_printf("main;f%u;g%u", i / 100, i % 100);

		sketch_run(&sketch, stack, 1);
	}

	AUTO_FREE char *svg = sketch_report(
		(struct query){ .profile = sketch_flush(&sketch), .filter = &(struct filter){ 0 } },
		"svg", "functions");

	ASSERT_HOLDS(svg, "Frames of up to 0.0083% are left out");
	ASSERT_HOLDS(svg, "<title>pair (2 samples");
	ck_assert(!strstr(svg, "<title>g0 "));
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"
#include "query/tree/change.h"
#include "query/tree/tables.h"
#include "sketch.h"
#include "unit.h"

static const struct filter everything;

static struct sheet *compare(struct sketch *old, struct sketch *new)
{
	return views[0].build(&(struct query){ .profile = sketch_flush(new),
					       .filter = &everything,
					       .baseline_profile = sketch_flush(old),
					       .baseline = &everything });
}

TEST(functions_meet_by_name_across_builds)
{
	SKETCH(old, .program = "/old/app-1");
	SKETCH(new, .program = "/new/app-2");
	sketch_run(&old, "main;big", 6000);
	sketch_run(&old, "main;hash.isra.0", 3000);
	sketch_run(&old, "main;gone", 100);
	sketch_run(&new, "main;big", 6050);
	sketch_run(&new, "main;hash.constprop.1", 3600);
	sketch_run(&new, "main;fresh", 3);

	AUTO_SHEET sheet = compare(&old, &new);

	ck_assert_uint_eq(sheet->rows.count, 5);
	ck_assert_str_eq(sheet->rows.at[0]->function, "hash.constprop.1");
	ck_assert_double_eq_tol(sketch_cell(sheet, "hash.constprop.1", "change_percent").number, 20,
				1e-9);
	ck_assert_double_eq(sketch_cell(sheet, "hash.constprop.1", "change_weight").number, 600e6);
	ck_assert_str_eq(sketch_cell(sheet, "hash.constprop.1", "verdict").text, "slower");
	ck_assert_str_eq(sketch_cell(sheet, "gone", "verdict").text, "faster");
	/* Its share fell, but it takes as long as before. */
	ck_assert_str_eq(sketch_cell(sheet, "big", "verdict").text, "noise");
	ck_assert_str_eq(sketch_cell(sheet, "fresh", "verdict").text, "noise");
}

TEST(a_busier_machine_is_noise_and_a_slower_program_is_not)
{
	for (unsigned percent = 108; percent <= 120; percent += 12) {
		SKETCH(old, .time = 0);
		SKETCH(new, .time = 0);
		sketch_run(&old, "main;only", 10000);
		sketch_run(&new, "main;only", 100 * percent);

		AUTO_SHEET sheet = compare(&old, &new);

		ck_assert_str_eq(sketch_cell(sheet, "only", "verdict").text,
				 percent == 120 ? "slower" : "noise");
	}
}

TEST(a_lower_drift_makes_an_even_slowdown_real)
{
	SKETCH(old, .time = 0);
	SKETCH(new, .time = 0);
	sketch_run(&old, "main;only", 3000);
	sketch_run(&new, "main;only", 3240);

	AUTO_SHEET sheet = views[0].build(&(struct query){ .profile = sketch_flush(&new),
							   .filter = &everything,
							   .baseline_profile = sketch_flush(&old),
							   .baseline = &everything,
							   .has_drift = true,
							   .drift_percent = 5 });

	ck_assert_str_eq(sketch_cell(sheet, "only", "verdict").text, "slower");
}

TEST(a_fifth_more_shows_whatever_the_share_and_wherever_the_time_goes)
{
	for (unsigned own = 600; own <= 2000; own += 200) {
		for (unsigned in_callee = 0; in_callee < 2; in_callee++) {
			const char *stack =
				in_callee ? "main;run;work;+step;burn" : "main;run;work";
			SKETCH(old, .time = 0);
			SKETCH(new, .time = 0);
			sketch_run(&old, stack, own);
			sketch_run(&new, stack, own * 6 / 5);
			sketch_run(&old, "main;run;rest;burn", 2000 - own);
			sketch_run(&new, "main;run;rest;burn", 2000 - own);

			AUTO_SHEET sheet = compare(&old, &new);

			/* Once the whole passes the drift, so does the callee's own time. */
			const char *top = in_callee && own > 1500 ? "burn" : "work";

			ck_assert_str_eq(sheet->rows.at[0]->function, top);
			ck_assert_str_eq(sketch_cell(sheet, top, "verdict").text,
					 in_callee && own < 1500 ? "slower calls" : "slower");
			ck_assert_double_eq_tol(
				sketch_cell(sheet, "work", "total_change_percent").number, 20,
				1e-9);
		}
	}
}

TEST(a_small_rest_is_no_measure_of_the_machine)
{
	SKETCH(old, .time = 0);
	SKETCH(new, .time = 0);
	sketch_run(&old, "main;most", 3000);
	sketch_run(&old, "main;[kernel]!finish_task_switch", 80);
	sketch_run(&new, "main;most", 3330);
	sketch_run(&new, "main;[kernel]!finish_task_switch", 20);

	AUTO_SHEET sheet = compare(&old, &new);

	ck_assert(sheet->rows.at[0]->flags & ROW_DIM);
}

TEST(interrupts_and_a_renamed_caller_are_noise)
{
	SKETCH(old, .time = 0);
	SKETCH(new, .time = 0);
	sketch_run(&old, "main;before;burn", 2000);
	sketch_run(&new, "main;after;burn", 2000);
	for (unsigned i = 0; i < 4; i++) {
		AUTO_FREE char *stack = mem_printf("main;[kernel]!interrupt;[kernel]!part%u", i);

		sketch_run(&old, stack, 1);
		sketch_run(&new, stack, 55);
	}

	AUTO_SHEET sheet = compare(&old, &new);

	ck_assert(sheet->rows.at[0]->flags & ROW_DIM);
}

static void sketch_draw(struct sketch *sketch, uint64_t *seed, unsigned samples)
{
	unsigned counts[200] = { 0 };

	for (unsigned i = 0; i < samples; i++) {
		uint64_t random = unit_random(seed);

		counts[(random % 200) * (random / 200 % 200) / 200]++;
	}
	for (unsigned i = 0; i < ARRAY_SIZE(counts); i++) {
		AUTO_FREE char *stack = mem_printf("main;f%u", i);

		sketch_run(sketch, stack, counts[i]);
	}
}

TEST(many_functions_on_a_busier_machine_raise_few_false_alarms)
{
	uint64_t seed = 7;
	unsigned alarms = 0;

	for (unsigned round = 0; round < 40; round++) {
		SKETCH(old, .time = 0);
		SKETCH(new, .time = 0);
		sketch_draw(&old, &seed, 10000);
		sketch_draw(&new, &seed, 10000 + 35 * round);

		AUTO_SHEET sheet = compare(&old, &new);

		alarms += !(sheet->rows.at[0]->flags & ROW_DIM);
	}
	ck_assert_uint_le(alarms, 1);
}

TEST(a_baseline_window_is_scaled_to_the_other)
{
	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;calm", 2000);
	sketch_run(&sketch, "main;calm", 250);
	sketch_run(&sketch, "main;spike", 250);

	AUTO_SHEET sheet =
		views[0].build(&(struct query){ .profile = sketch_flush(&sketch),
						.filter = &(struct filter){ .from = 2 * SEC },
						.baseline = &(struct filter){ .to = 2 * SEC } });

	ck_assert_uint_eq(sketch_cell(sheet, "calm", "old_weight").count, 500 * MSEC);
	ck_assert_double_eq(sketch_cell(sheet, "calm", "change_percent").number, -50);
	ck_assert_str_eq(sketch_cell(sheet, "spike", "verdict").text, "slower");
}

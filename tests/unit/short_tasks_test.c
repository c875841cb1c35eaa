// SPDX-License-Identifier: GPL-2.0-or-later
/* The account of short tasks, with made-up ticks and switches. */
#include "capture/perf/short_tasks.h"

#include "base/clock.h"
#include "unit.h"

#define TASKS(...)                  \
	CLEANUP(short_tasks_deinit) \
	struct short_tasks tasks = { .period = MSEC, .cpus = 4, __VA_ARGS__ }

enum {
	PARENT = 1,
	CHILD = 2
};

struct counts {
	unsigned kept, missing;
};

/* Runs a child on one CPU, with the ticks that the kernel would give it. */
static void run_child(struct short_tasks *tasks, uint64_t length, uint64_t weight,
		      struct counts *counts)
{
	uint64_t cpu_time;

	short_tasks_switch(tasks, CHILD, true, SEC);
	for (uint64_t time = 100 * USEC; time <= length; time += 100 * USEC) {
		if (tasks->is_fast)
			counts->kept += short_tasks_fast_tick(tasks, CHILD);
		if (time % MSEC == 0)
			counts->kept += short_tasks_tick(tasks, CHILD, weight);
	}
	counts->missing += short_tasks_fork(tasks, PARENT, CHILD, SEC);
	counts->missing += short_tasks_end(tasks, CHILD, SEC + length, &cpu_time);
	ck_assert_uint_eq(cpu_time, length);
}

static void expect_children(struct short_tasks *tasks, unsigned count, uint64_t length,
			    struct counts want)
{
	struct counts got = { 0 };

	while (count--)
		run_child(tasks, length, tasks->weighs_time ? MSEC : 3 * MSEC, &got);
	ck_assert_uint_eq(got.kept, want.kept);
	ck_assert_uint_eq(got.missing, want.missing);
}

TEST(time_after_the_last_tick_is_counted_as_missing)
{
	TASKS(.weighs_time = true);

	expect_children(&tasks, 100, 400 * USEC, (struct counts){ 0, 40 });
	expect_children(&tasks, 100, 2500 * USEC, (struct counts){ 200, 50 });
	ck_assert(!short_tasks_step(&tasks, 0));
}

TEST(missing_cycles_weigh_as_much_as_sampled_ones)
{
	TASKS(.weighs_time = false);

	expect_children(&tasks, 100, 2500 * USEC, (struct counts){ 200, 50 });
	ck_assert_uint_eq(short_tasks_weight(&tasks), 3 * MSEC);
}

TEST(the_fast_clock_runs_only_while_tasks_are_short)
{
	TASKS(.weighs_time = true, .factor = 10);

	expect_children(&tasks, 20, 50500 * USEC, (struct counts){ 1000, 10 });
	ck_assert(!short_tasks_step(&tasks, SEC));
	expect_children(&tasks, 20, 400 * USEC, (struct counts){ 0, 8 });
	ck_assert(short_tasks_step(&tasks, SEC + MSEC) && tasks.is_fast);
	expect_children(&tasks, 100, 450 * USEC, (struct counts){ 40, 5 });
	ck_assert(!short_tasks_step(&tasks, 2 * SEC));
	ck_assert(short_tasks_step(&tasks, 3 * SEC) && !tasks.is_fast);
}

TEST(fast_and_ordinary_ticks_count_no_time_twice)
{
	TASKS(.weighs_time = true, .factor = 10, .is_fast = true);

	expect_children(&tasks, 100, 7500 * USEC, (struct counts){ 750, 0 });
}

TEST(time_in_the_kernel_is_not_missing_where_it_is_not_sampled)
{
	TASKS(.weighs_time = true, .user_only = true);
	uint64_t cpu_time;

	short_tasks_switch(&tasks, CHILD, true, 0);
	ck_assert_uint_eq(short_tasks_end(&tasks, CHILD, 50 * MSEC, &cpu_time), 0);
}

TEST(a_parent_is_compared_at_each_fork)
{
	TASKS(.weighs_time = true);
	unsigned missing = 0;

	/* It was running at first, so its first slice is of unknown length. */
	short_tasks_switch(&tasks, PARENT, false, SEC);
	ck_assert_uint_eq(short_tasks_fork(&tasks, PARENT, CHILD, SEC), 0);
	for (uint64_t time = 2 * SEC; time < 12 * SEC; time += SEC) {
		short_tasks_switch(&tasks, PARENT, false, time + 300 * USEC);
		short_tasks_switch(&tasks, PARENT, true, time);
		missing += short_tasks_fork(&tasks, PARENT, CHILD, time + MSEC);
	}
	ck_assert_uint_eq(missing, 3);
}

TEST(a_task_whose_switches_were_lost_has_no_cpu_time)
{
	TASKS(.weighs_time = true);
	uint64_t cpu_time;

	short_tasks_fork(&tasks, PARENT, CHILD, 0);
	short_tasks_switch(&tasks, CHILD, true, SEC);
	short_tasks_forget(&tasks);
	ck_assert_uint_eq(short_tasks_end(&tasks, CHILD, 2 * SEC, &cpu_time), 0);
	ck_assert_uint_eq(cpu_time, 0);
}

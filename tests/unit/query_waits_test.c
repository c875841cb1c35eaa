// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"
#include "query/tree/tables.h"
#include "sketch.h"
#include "unit.h"

#define ASLEEP ";[kernel]!futex_wait;[kernel]!schedule"

static void sketch_wait(struct sketch *sketch, uint32_t thread, const char *stack,
			enum wait_kind kind, uint64_t from, uint64_t to)
{
	sketch_add(sketch, stack,
		   (struct sample_row){ .time = to * MSEC,
					.weight = (to - from) * MSEC,
					.thread = thread,
					.event = SKETCH_OFF_CPU,
					.wait = kind });
}

/* Threads 1 and 2 take turns at a lock, 3 to 6 have nothing to do, and 7 is deadlocked. */
static struct query sketch_server(struct sketch *sketch)
{
	static const struct filter everything;

	for (uint32_t at = 0; at < 1000; at += 100) {
		sketch_wait(sketch, 1 + at / 100 % 2,
			    "serve;update;+std::mutex::lock();libc.so.6!pthread_mutex_lock" ASLEEP,
			    WAIT_LOCK, at, at + 100);
		sketch_wait(sketch, 2 - at / 100 % 2, "serve;commit;libc.so.6!usleep" ASLEEP,
			    WAIT_SLEEP, at, at + 90);
		sketch_wait(sketch, 3, "pool;libc.so.6!pthread_cond_timedwait" ASLEEP, WAIT_LOCK,
			    at, at + 100);
	}
	sketch_wait(sketch, 4, "pool;libc.so.6!pthread_cond_wait" ASLEEP, WAIT_LOCK, 0, 1000);
	sketch_wait(sketch, 5, "pool;libc.so.6!syscall" ASLEEP, WAIT_LOCK, 0, 1000);
	sketch_wait(sketch, 6, "[kernel]!kthread;[kernel]!worker_thread;[kernel]!schedule",
		    WAIT_SLEEP, 0, 1000);
	sketch_wait(sketch, 7, "stuck;libc.so.6!pthread_mutex_lock" ASLEEP, WAIT_LOCK, 50, 1000);
	return (struct query){ .profile = sketch_flush(sketch), .filter = &everything };
}

TEST(the_callers_of_a_lock_come_before_idle_threads)
{
	SKETCH(sketch, .time = 0);
	struct query query = sketch_server(&sketch);
	AUTO_SHEET sheet = views[0].build(&query);
	const char *order[] = { "update", "stuck", "commit", "pool", "worker_thread", "schedule" };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		ck_assert_str_eq(sheet->rows.at[i]->function, order[i]);
	ck_assert_uint_eq(sketch_cell(sheet, "update", "lock_ns").count, SEC);
	ck_assert_uint_eq(sketch_cell(sheet, "pool", "idle_ns").count, 3 * SEC);
	ck_assert_uint_eq(sketch_cell(sheet, "schedule", "self_weight").count, 0);
	ck_assert_str_eq(sketch_cell(sheet, "commit", "wait").text, "sleep");
}

TEST(the_screen_folds_idle_threads_until_one_is_chosen)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { 0 };
	struct query query = sketch_server(&sketch);

	query.extras.fold_idle = true;

	AUTO_SHEET all = views[0].build(&query);

	ck_assert_ptr_null(sketch_row(all, "pool"));
	ck_assert_uint_eq(sketch_cell(all, "[idle threads]", "self_amount").count, 4 * SEC);
	ASSERT_HOLDS(all->notes.at[0], "4 idle threads");
	filter_narrow(&filter, &(struct narrowing){ .kind = FILTER_TID, .value = "104" });
	query.filter = &filter;

	AUTO_SHEET one = views[0].build(&query);

	ck_assert_uint_eq(sketch_cell(one, "pool", "self_amount").count, SEC);
}

TEST(idle_threads_leave_people_s_shares_and_stay_in_the_columns_of_scripts)
{
	SKETCH(sketch, .time = 0);
	struct query query = sketch_server(&sketch);
	AUTO_FREE char *text = sketch_report(query, "text", "functions");
	AUTO_FREE char *csv = sketch_report(query, "csv", "functions");

	/* Of 6.85 s in all, 4 s are idle. */
	ASSERT_HOLDS(text, "35.1%   35.1%  1.00 s  lock ");
	ASSERT_HOLDS(text, " idle    idle  3.00 s  lock ");
	ASSERT_HOLDS(text, "4 idle threads are left out of the shares");
	ASSERT_HOLDS(
		csv,
		",other_ns,lock_ns,sleep_ns,io_ns,cpu_ns,idle_ns,module,poll_ns,active_self_percent,active_total_percent,waits,p50_ns,p99_ns,max_ns\n");
	ASSERT_HOLDS(
		csv,
		"\nupdate,10,10,14.599,14.599,1000000000,1000000000,0,1000000000,0,0,0,0,sketch,0,35.088,35.088,10,100000000,100000000,100000000\n");
	ASSERT_HOLDS(csv, ",3000000000,sketch,0,,,12,100000000,1000000000,1000000000\n");

	query.by = (struct keys){ 1, { KEY_WAIT } };

	AUTO_SHEET kinds = views[0].build(&query);

	ck_assert_double_eq_tol(sketch_cell(kinds, "lock", "active_self_percent").number,
				100 * 1.95 / 2.85, 1e-9);
}

TEST(many_idle_threads_do_not_push_a_short_wait_under_the_limit)
{
	SKETCH(sketch, .time = 0);
	sketch_wait(&sketch, 1, "update;libc.so.6!pthread_mutex_lock" ASLEEP, WAIT_LOCK, 0, 1);
	sketch_wait(&sketch, 2, "loop", WAIT_POLL, 0, 50000);

	struct query query = { .profile = sketch_flush(&sketch),
			       .filter = &(struct filter){ 0 },
			       .least_percent = 0.5 };
	AUTO_SHEET tree = view_find("tree", NULL)->build(&query);
	AUTO_SHEET table = views[0].build(&query);

	ck_assert_str_eq(tree->rows.at[0]->function, "update");
	ck_assert_double_eq(sketch_cell(tree, "update", "active_total_percent").number, 100);
	ck_assert_uint_eq(sketch_cell(table, "loop", "poll_ns").count, 50 * SEC);
	ck_assert_uint_eq(sketch_cell(table, "loop", "idle_ns").count, 50 * SEC);
}

TEST(callers_start_at_the_function_that_waited_or_at_the_focus)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { 0 };
	struct query query = sketch_server(&sketch);
	AUTO_SHEET all = view_find("callers", NULL)->build(&query);

	ck_assert_str_eq(all->rows.at[0]->function, "update");
	ck_assert_str_eq(all->rows.at[1]->function, "serve");
	ck_assert_ptr_null(sketch_row(all, "schedule"));
	filter_narrow(&filter,
		      &(struct narrowing){ .kind = FILTER_FUNCTION, .value = "futex_wait" });
	query.filter = &filter;

	AUTO_SHEET focused = view_find("callers", NULL)->build(&query);

	ck_assert_str_eq(focused->rows.at[0]->function, "futex_wait");
	ck_assert_str_eq(focused->rows.at[1]->function, "pthread_mutex_lock");
}

TEST(a_thread_that_is_stuck_on_a_kernel_rwsem_is_not_idle)
{
	SKETCH(sketch, .time = 0);
	sketch_wait(&sketch, 1,
		    "map;libc.so.6!mmap;[kernel]!rwsem_down_write_slowpath;[kernel]!schedule",
		    WAIT_LOCK, 0, 1000);
	sketch_wait(&sketch, 2, "nap;libc.so.6!usleep" ASLEEP, WAIT_SLEEP, 0, 100);

	AUTO_SHEET sheet = views[0].build(&(struct query){ .profile = sketch_flush(&sketch),
							   .filter = &(struct filter){ 0 } });

	ck_assert_uint_eq(sketch_cell(sheet, "map", "idle_ns").count, 0);
}

TEST(a_table_of_waits_without_stacks_points_to_their_threads)
{
	SKETCH(sketch, .time = 0);
	sketch_wait(&sketch, 1, "", WAIT_UNKNOWN, 0, 100);

	AUTO_FREE char *text = sketch_report((struct query){ .profile = sketch_flush(&sketch) },
					     "text", "functions");

	ASSERT_HOLDS(text, "`--by thread` shows");
}

TEST(a_row_names_a_second_kind_of_wait_that_took_a_fifth_of_its_time)
{
	SKETCH(sketch, .time = 0);
	sketch_wait(&sketch, 1, "mixed;libc.so.6!usleep" ASLEEP, WAIT_SLEEP, 0, 80);
	sketch_wait(&sketch, 1, "mixed;libc.so.6!pthread_mutex_lock" ASLEEP, WAIT_LOCK, 80, 100);
	sketch_wait(&sketch, 1, "sleepy;libc.so.6!usleep" ASLEEP, WAIT_SLEEP, 100, 181);
	sketch_wait(&sketch, 1, "sleepy;libc.so.6!pthread_mutex_lock" ASLEEP, WAIT_LOCK, 181, 200);

	AUTO_SHEET sheet = views[0].build(&(struct query){ .profile = sketch_flush(&sketch),
							   .filter = &(struct filter){ 0 } });

	ck_assert_str_eq(sketch_cell(sheet, "mixed", "wait").text, "sleep+lock");
	ck_assert_str_eq(sketch_cell(sheet, "sleepy", "wait").text, "sleep");
}

TEST(a_wait_that_is_still_open_stays_idle_between_its_slices)
{
	SKETCH(sketch, .time = 0);
	sketch_add(&sketch, "pool;libc.so.6!sem_wait" ASLEEP,
		   (struct sample_row){ .time = SEC,
					.weight = SEC,
					.thread = 2,
					.event = SKETCH_OFF_CPU,
					.wait = WAIT_LOCK,
					.flags = SAMPLE_OPEN });
	sketch_wait(&sketch, 1, "update;libc.so.6!pthread_mutex_lock" ASLEEP, WAIT_LOCK, 1500,
		    1900);

	AUTO_SHEET sheet = views[0].build(&(struct query){ .profile = sketch_flush(&sketch),
							   .filter = &(struct filter){ 0 } });

	ck_assert_str_eq(sheet->rows.at[0]->function, "update");
}

TEST(a_window_cuts_waits_and_folded_counts_microseconds)
{
	SKETCH(sketch, .time = 0);
	AUTO_FILTER filter = { .from = 20 * MSEC, .to = 300 * MSEC };
	struct query query = sketch_server(&sketch);

	ck_assert(filter_add(&filter, FILTER_TID, "107", &(struct error){ 0 }));
	query.filter = &filter;

	AUTO_FREE char *text = sketch_report(query, "folded", "functions");

	ck_assert_str_eq(text, "t7;stuck;pthread_mutex_lock;futex_wait_[k];schedule_[k] 250000\n");
}

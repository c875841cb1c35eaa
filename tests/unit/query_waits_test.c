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

TEST(a_wait_that_is_still_open_stays_idle_between_its_slices)
{
	SKETCH(sketch, .time = 0);
	sketch_add(&sketch, "pool;libc.so.6!sem_wait" ASLEEP,
		   (struct sample_row){ .time = SEC,
					.weight = SEC,
					.thread = 2,
					.event = SKETCH_OFF_CPU,
					.wait = WAIT_LOCK,
					.flags = SAMPLE_WAIT_OPEN });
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

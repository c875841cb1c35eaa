// SPDX-License-Identifier: GPL-2.0-or-later
/* The resolver in one thread, with made-up events and their clock. */
#include <unistd.h>

#include "base/clock.h"
#include "profile/profile.h"
#include "resolve/resolver.h"
#include "tests/unit/unit.h"

struct bench {
	struct symbols *symbols;
	struct resolver *resolver;
	struct raw_batch *batch;
	struct profile profile;
};

static void bench_emit(void *context, struct chunk *chunk)
{
	struct error err;

	ck_assert_msg(profile_add(context, chunk, &err), "%s", err.message);
	chunk_release(chunk);
}

static void bench_init(struct bench *bench, uint64_t segment_time)
{
	*bench = (struct bench){ .batch = raw_batch_create() };
	bench->symbols = symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	bench->resolver = resolver_create(&(struct resolver_options){ .symbols = bench->symbols,
								      .arch = ARCH_HOST,
								      .segment_time = segment_time,
								      .no_lines = true,
								      .context = &bench->profile,
								      .emit = bench_emit });
	raw_batch_add_row(bench->batch, 0, TABLE_RUN, &(struct run_row){ 0 }, NULL);
	raw_batch_add_row(bench->batch, 0, TABLE_EVENT, &(struct event_row){ 0 },
			  (const char *[]){ "cpu-clock" });
	raw_batch_add_row(bench->batch, 0, TABLE_EVENT,
			  &(struct event_row){ .id = 1, .flags = EVENT_TIME | EVENT_OFF_CPU },
			  (const char *[]){ "off-cpu" });
}

static void bench_deinit(struct bench *bench)
{
	raw_batch_destroy(bench->batch);
	resolver_destroy(bench->resolver);
	symbols_destroy(bench->symbols);
	profile_deinit(&bench->profile);
}

#define BENCH(name, segment_time)                 \
	CLEANUP(bench_deinit) struct bench(name); \
	bench_init(&(name), segment_time)

static const union tables *bench_push(struct bench *bench, uint64_t watermark)
{
	bench->batch->watermark = watermark;
	resolver_push(bench->resolver, bench->batch);
	resolver_flush(bench->resolver);
	bench->batch = raw_batch_create();
	return &bench->profile.segments.at[bench->profile.segments.count - 1]->rows;
}

static struct raw_event *add(struct bench *bench, enum raw_kind kind, uint64_t ms, uint32_t pid)
{
	return raw_batch_add(bench->batch, kind, ms * MSEC, pid, pid);
}

static void add_sample(struct bench *bench, uint64_t ms, uint32_t pid)
{
	add(bench, RAW_SAMPLE, ms, pid)->sample = (struct raw_sample){ .weight = 1, .ip = 0x1100 };
}

static void add_mapping(struct bench *bench, uint64_t ms, uint32_t pid, const char *path)
{
	add(bench, RAW_MMAP, ms, pid)->mmap =
		(struct mapping){ .start = 0x1000, .length = 0x1000, .path = path };
}

static void add_fork(struct bench *bench, uint64_t ms, uint32_t pid, uint32_t parent)
{
	struct raw_event *event = add(bench, RAW_FORK, ms, pid);

	event->fork.parent_pid = event->fork.parent_tid = parent;
}

static const char *module_of(const union tables *rows, size_t sample)
{
	uint32_t frame = rows->stacks.at[rows->samples.at[sample].stack].frame;

	return rows->text.at + rows->modules.at[rows->frames.at[frame].module].path;
}

static const struct process_row *process_of(const union tables *rows, size_t sample)
{
	return &rows->processes.at[rows->threads.at[rows->samples.at[sample].thread].process];
}

TEST(a_sample_sees_the_mappings_of_its_own_time)
{
	BENCH(bench, 0);

	/* As from two rings: all the samples come before the mappings. */
	add_sample(&bench, 2, 10);
	add_sample(&bench, 4, 10);
	add_sample(&bench, 9, 10);
	add_mapping(&bench, 1, 10, "/none/first");
	add_mapping(&bench, 3, 10, "/none/second");
	ck_assert_uint_eq(bench_push(&bench, 5 * MSEC)->samples.count, 2);
	add_mapping(&bench, 8, 10, "/none/third");

	const union tables *rows = bench_push(&bench, UINT64_MAX);

	ck_assert_str_eq(module_of(rows, 0), "/none/first");
	ck_assert_str_eq(module_of(rows, 1), "/none/second");
	ck_assert_str_eq(module_of(rows, 2), "/none/third");
}

TEST(fork_copies_mappings_and_exec_drops_them)
{
	BENCH(bench, 0);

	add_mapping(&bench, 1, 10, "/none/shell");
	add_fork(&bench, 2, 11, 10);
	add_sample(&bench, 3, 11);

	struct raw_event *exec = add(&bench, RAW_COMM, 4, 11);

	exec->comm.name = "cc1";
	exec->comm.is_exec = true;
	add_sample(&bench, 5, 11);
	add_sample(&bench, 6, 10);

	const union tables *rows = bench_push(&bench, UINT64_MAX);

	ck_assert_str_eq(module_of(rows, 0), "/none/shell");
	ck_assert_str_eq(module_of(rows, 1), "[unknown]");
	ck_assert_str_eq(module_of(rows, 2), "/none/shell");
	ck_assert_str_eq(rows->text.at + process_of(rows, 1)->name, "cc1");
	ck_assert_uint_eq(process_of(rows, 1)->parent, process_of(rows, 2)->serial);
}

TEST(a_pid_that_is_used_again_is_another_process)
{
	BENCH(bench, 0);

	add_fork(&bench, 1, 11, 10);
	add_sample(&bench, 2, 11);
	add(&bench, RAW_EXIT, 3, 11);
	add_fork(&bench, 4, 11, 10);
	add_sample(&bench, 5, 11);

	const union tables *rows = bench_push(&bench, UINT64_MAX);

	ck_assert_uint_ne(process_of(rows, 0)->serial, process_of(rows, 1)->serial);
	ck_assert_uint_eq(process_of(rows, 0)->end, 3 * MSEC);
	ck_assert_uint_eq(process_of(rows, 1)->start, 4 * MSEC);
}

static uint64_t blocked_time(const struct profile *profile)
{
	uint64_t sum = 0;

	vec_for_each(segment, &profile->segments)
		vec_for_each(sample, &(*segment)->rows.samples)
			sum += sample->event == 1 ? sample->weight : 0;
	return sum;
}

TEST(a_wait_shows_while_it_lasts_and_adds_up_across_segments)
{
	BENCH(bench, 2 * SEC);

	add(&bench, RAW_SWITCH_OUT, 500, 10)->sample.state = RAW_STATE_SLEEPING;
	for (uint64_t second = 1; second <= 5; second++)
		bench_push(&bench, second * SEC);
	ck_assert_uint_eq(blocked_time(&bench.profile), 4500 * MSEC);
	add(&bench, RAW_SWITCH_IN, 5250, 10);
	bench_push(&bench, 9 * SEC);
	ck_assert_uint_eq(blocked_time(&bench.profile), 4750 * MSEC);
}

TEST(a_wait_whose_end_was_lost_stops_when_the_thread_is_seen_running)
{
	BENCH(bench, 0);

	add(&bench, RAW_SWITCH_OUT, 100, 10)->sample.state = RAW_STATE_SLEEPING;
	add_sample(&bench, 200, 10);
	bench_push(&bench, 5 * SEC);
	ck_assert_uint_eq(blocked_time(&bench.profile), 0);
}

TEST(eviction_leaves_segments_that_name_and_describe_themselves)
{
	BENCH(bench, SEC);

	const union tables *rows = NULL;

	bench.profile.time_budget = 3 * SEC;
	add_mapping(&bench, 1, 10, "/none/early");
	for (uint64_t second = 1; second <= 20; second++) {
		add_sample(&bench, second * 1000 + 1, 10);
		rows = bench_push(&bench, second * SEC + 2 * MSEC);
	}
	ck_assert_uint_ge(bench.profile.start, 15 * SEC);
	ck_assert_str_eq(module_of(rows, 0), "/none/early");
	ck_assert_str_eq(rows->text.at + rows->events.at[0].name, "cpu-clock");
}

TEST(the_exit_that_a_setuid_exec_reports_does_not_end_the_process)
{
	BENCH(bench, 0);
	struct raw_event *exec = add(&bench, RAW_COMM, 1, 10);

	exec->comm.name = "ping";
	exec->comm.is_exec = true;
	add(&bench, RAW_EXIT, 2, 10);
	add_mapping(&bench, 3, 10, "/none/ping");
	bench_push(&bench, 10 * SEC);
	add_sample(&bench, 11000, 10);

	const union tables *rows = bench_push(&bench, UINT64_MAX);

	ck_assert_str_eq(module_of(rows, 0), "/none/ping");
	ck_assert_str_eq(rows->text.at + process_of(rows, 0)->name, "ping");
	ck_assert_uint_eq(process_of(rows, 0)->end, 0);
	ck_assert_uint_eq(rows->notices.count, 0);
}

TEST(a_wait_that_another_follows_unended_counts_for_nothing)
{
	BENCH(bench, 0);

	add(&bench, RAW_SWITCH_OUT, 100, 10)->sample.state = RAW_STATE_SLEEPING;
	add(&bench, RAW_SWITCH_OUT, 700, 10)->sample.state = RAW_STATE_SLEEPING;
	add(&bench, RAW_SWITCH_IN, 750, 10);
	bench_push(&bench, 5 * SEC);
	ck_assert_uint_eq(blocked_time(&bench.profile), 50 * MSEC);
}

TEST(exec_by_another_thread_ends_the_rest_and_their_waits)
{
	BENCH(bench, 0);

	add_fork(&bench, 1, 11, 10);
	for (uint32_t tid = 12; tid <= 13; tid++) {
		struct raw_event *clone = raw_batch_add(bench.batch, RAW_FORK, 2 * MSEC, 11, tid);

		clone->fork.parent_pid = clone->fork.parent_tid = 11;
	}
	raw_batch_add(bench.batch, RAW_SWITCH_OUT, 3 * MSEC, 11, 13)->sample.state =
		RAW_STATE_SLEEPING;
	add(&bench, RAW_EXIT, 4, 11);

	struct raw_event *exec = add(&bench, RAW_COMM, 5, 11);

	exec->comm.name = "next";
	exec->comm.is_exec = true;
	add_sample(&bench, 6, 11);
	bench_push(&bench, 5 * SEC);

	const union tables *rows = bench_push(&bench, 9 * SEC);

	ck_assert_uint_le(blocked_time(&bench.profile), 2 * MSEC);
	ck_assert_str_eq(rows->text.at + process_of(rows, 0)->name, "next");
	ck_assert_uint_eq(process_of(rows, 0)->end, 0);
	vec_for_each(thread, &rows->threads)
		if (thread->tid > 11)
			ck_assert_uint_eq(thread->end, 5 * MSEC);
}

TEST(segments_that_wait_too_long_for_debug_info_say_so)
{
	struct profile profile = { 0 };
	struct symbols *symbols = symbols_create(&(struct symbols_options){ .arch = ARCH_HOST });
	struct resolver *resolver =
		resolver_create(&(struct resolver_options){ .symbols = symbols,
							    .arch = ARCH_HOST,
							    .segment_time = SEC,
							    .context = &profile,
							    .emit = bench_emit });
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	struct bench bench = { .batch = raw_batch_create() };
	size_t notices = 0;

	add(&bench, RAW_MMAP, 0, (uint32_t)getpid())->mmap =
		(struct mapping){ .start = 0x1000, .length = 0x1000, .path = program };
	for (uint64_t second = 0; second < 10; second++)
		add_sample(&bench, 1 + second * 1001, (uint32_t)getpid());
	bench.batch->watermark = UINT64_MAX;
	resolver_push(resolver, bench.batch);
	resolver_flush(resolver);
	ck_assert(resolver_wants_names(resolver));
	vec_for_each(segment, &profile.segments)
		vec_for_each(notice, &(*segment)->rows.notices)
			notices += !!strstr(segment_text(*segment, notice->text), "came too late");
	/* Of ten, one is open and six may wait. */
	ck_assert_uint_eq(notices, 3);
	resolver_destroy(resolver);
	symbols_destroy(symbols);
	profile_deinit(&profile);
}

static struct raw_event *add_at(struct bench *bench, enum raw_kind kind, uint64_t us, uint32_t pid)
{
	struct raw_event *event = raw_batch_add(bench->batch, kind, us * USEC, pid, pid);

	event->sample.state = RAW_STATE_SLEEPING;
	return event;
}

static struct raw_sample *add_wakeup(struct bench *bench, uint64_t us, uint32_t waker,
				     uint32_t woken)
{
	struct raw_sample *sample = &add_at(bench, RAW_WAKEUP, us, waker)->sample;

	*sample = (struct raw_sample){ .subject = woken, .ip = 0x1100 };
	return sample;
}

static void add_wait(struct bench *bench, uint64_t from_us, uint64_t to_us, uint32_t pid)
{
	add_at(bench, RAW_SWITCH_OUT, from_us, pid);
	add_at(bench, RAW_SWITCH_IN, to_us, pid);
}

static uint32_t waker_of(const union tables *rows, size_t wakeup)
{
	return rows->threads.at[rows->wakeups.at[wakeup].waker].tid;
}

TEST(a_wait_has_one_waker_and_a_preempted_thread_has_none)
{
	BENCH(bench, 0);

	add_mapping(&bench, 0, 11, "/none/holder");
	add_wait(&bench, 1000, 9000, 10);
	add_wakeup(&bench, 8000, 11, 10);
	add_wakeup(&bench, 8001, 12, 10);
	add_at(&bench, RAW_SWITCH_OUT, 10000, 10)->sample.state = RAW_STATE_RUNNABLE;
	add_wakeup(&bench, 10010, 12, 10);
	add_at(&bench, RAW_SWITCH_IN, 10020, 10);
	add_wakeup(&bench, 11000, 11, 99);

	const union tables *rows = bench_push(&bench, UINT64_MAX);
	const struct wakeup_row *wakeup = rows->wakeups.at;

	ck_assert_uint_eq(rows->wakeups.count, 1);
	ck_assert(wakeup->time == 8 * MSEC && wakeup->cause == WAKEUP_TASK);
	ck_assert(rows->threads.at[wakeup->thread].tid == 10 && waker_of(rows, 0) == 11);

	uint32_t module = rows->frames.at[rows->stacks.at[wakeup->stack].frame].module;

	ck_assert_str_eq(rows->text.at + rows->modules.at[module].path, "/none/holder");
}

TEST(an_interrupt_is_not_blamed_on_the_task_that_it_interrupted)
{
	BENCH(bench, 0);

	add_wait(&bench, 1000, 3000, 10);
	add_wakeup(&bench, 2000, 11, 10)->wake_cause = WAKEUP_TIMER;
	add_wait(&bench, 4000, 6000, 10);
	add_wakeup(&bench, 5000, 11, 10)->wake_cause = WAKEUP_INTERRUPT;

	const union tables *rows = bench_push(&bench, UINT64_MAX);
	const struct wakeup_row *wakeups = rows->wakeups.at;

	ck_assert_uint_eq(rows->wakeups.count, 2);
	ck_assert(wakeups[0].cause == WAKEUP_TIMER && !wakeups[0].waker && !wakeups[0].stack);
	ck_assert(wakeups[1].cause == WAKEUP_INTERRUPT && !wakeups[1].waker && !wakeups[1].stack);
}

TEST(a_wakeup_just_before_the_switch_ends_a_short_wait_that_has_no_other)
{
	BENCH(bench, 0);

	add_wakeup(&bench, 995, 11, 10);
	add_wait(&bench, 1000, 1050, 10);
	/* It is used once. */
	add_wait(&bench, 1060, 1070, 10);
	/* The wait has its own. */
	add_wakeup(&bench, 1995, 12, 10);
	add_wait(&bench, 2000, 2050, 10);
	add_wakeup(&bench, 2020, 13, 10);
	/* Too long before the wait, and then too long a wait. */
	add_wakeup(&bench, 2800, 14, 10);
	add_wait(&bench, 3000, 3050, 10);
	add_wakeup(&bench, 3995, 15, 10);
	add_wait(&bench, 4000, 6000, 10);

	const union tables *rows = bench_push(&bench, UINT64_MAX);

	ck_assert_uint_eq(rows->wakeups.count, 2);
	ck_assert(waker_of(rows, 0) == 11 && rows->wakeups.at[0].time == 1050 * USEC);
	ck_assert_uint_eq(waker_of(rows, 1), 13);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* From made-up readings of memory to Processes, the memory view and the series. */
#include "base/clock.h"
#include "capture/readings/system_memory.h"
#include "query/views/memory_series.h"
#include "query/views/readings.h"
#include "resolve/resolver.h"
#include "sketch.h"
#include "sysfs.h"
#include "unit.h"

static void take_chunk(void *profile, struct chunk *chunk)
{
	struct error err;

	ck_assert_msg(profile_add(profile, chunk, &err), "%s", err.message);
	chunk_release(chunk);
}

static void add_row(struct raw_batch *batch, unsigned second, uint32_t pid, enum table_id table,
		    const void *row)
{
	struct raw_event *event = raw_batch_add_row(batch, second * SEC, table, row, NULL);

	event->pid = event->tid = pid;
}

static void add_reading(struct raw_batch *batch, unsigned second, uint32_t pid, uint64_t mib,
			uint64_t peak, uint64_t faults)
{
	add_row(batch, second, pid, TABLE_TASK_TIME, &(struct task_time_row){ 0 });
	add_row(batch, second, pid, TABLE_MEMORY,
		&(struct memory_row){ .anonymous = (mib - 3) * MIB,
				      .file = 2 * MIB,
				      .shared = MIB,
				      .peak = peak * MIB,
				      .major_faults = faults });
}

static void add_child(struct raw_batch *batch, uint32_t pid, unsigned from, unsigned to)
{
	struct raw_event *fork = raw_batch_add(batch, RAW_FORK, from * SEC - 1, pid, pid);

	fork->fork.parent_pid = fork->fork.parent_tid = 1;
	raw_batch_add(batch, RAW_EXIT, to * SEC, pid, pid);
}

/*
 * In 8 seconds, pid 1 goes from 10 MiB to 42 in the third, and to 20 in the eighth. Pid 2 holds
 * 100 MiB in the fifth and ends unreported; 3 is never read, but its exit is reported; 4 is
 * neither.
 */
static struct profile profile_make(bool with_system)
{
	struct symbols *symbols = symbols_create(&(struct symbols_options){ 0 });
	struct raw_batch *batch = raw_batch_create();
	struct profile profile = { 0 };
	struct resolver *resolver = resolver_create(&(struct resolver_options){
		.symbols = symbols, .max_workers = 1, .context = &profile, .emit = take_chunk });

	raw_batch_add_row(batch, 0, TABLE_RUN, &(struct run_row){ .flags = RUN_ENDED }, NULL);
	raw_batch_add(batch, RAW_TASK, 0, 1, 1)->task.name = "job";
	add_reading(batch, 0, 1, 10, 10, 0);
	add_reading(batch, 2, 1, 10, 10, 5);
	add_reading(batch, 3, 1, 42, 50, 7);
	add_reading(batch, 7, 1, 42, 50, 7);
	add_reading(batch, 8, 1, 20, 60, 9);
	add_child(batch, 2, 4, 5);
	add_reading(batch, 4, 2, 100, 100, 0);
	add_child(batch, 3, 6, 6);
	add_row(batch, 6, 3, TABLE_MEMORY,
		&(struct memory_row){ .peak = 70 * MIB, .flags = MEMORY_ENDED });
	add_child(batch, 4, 7, 7);
	add_row(batch, 8, 1, TABLE_MEMORY,
		&(struct memory_row){ .peak = 300 * MIB, .flags = MEMORY_FAMILY_PEAK });
	for (unsigned second = 0; with_system && second <= 8; second++)
		add_row(batch, second, 0, TABLE_SYSTEM_MEMORY,
			&(struct system_memory_row){ .span = second ? SEC : 0,
						     .used = (second == 4 ? 900 : 500) * MIB,
						     .limit = 1024 * MIB,
						     .some_stalled = second == 5 ? 400 * MSEC : 0,
						     .oom_kills = second == 5,
						     .flags = SYSTEM_MEMORY_CGROUP |
							      SYSTEM_MEMORY_PRESSURE });
	batch->watermark = UINT64_MAX;
	resolver_push(resolver, batch);
	resolver_flush(resolver);
	resolver_destroy(resolver);
	symbols_destroy(symbols);
	return profile;
}

#define MADE(name, with_system) \
	CLEANUP(profile_deinit) struct profile name = profile_make(with_system)

static void assert_size(const struct sheet *sheet, const char *row, const char *key,
			const char *want)
{
	struct cell cell = sketch_cell(sheet, row, key);
	struct short_text room;

	ck_assert_str_eq(cell_format(&cell, CELL_SIZE, &room), want);
}

TEST(a_peak_is_exact_a_lower_bound_or_unknown)
{
	MADE(profile, false);
	AUTO_SHEET sheet = processes_sheet(
		&(struct query){ .profile = &profile, .filter = &(struct filter){ 0 } });

	assert_size(sheet, "job (1)", "rss_bytes", "20.0 MiB");
	assert_size(sheet, "job (1)", "peak_rss_bytes", "60.0 MiB");
	assert_size(sheet, "job (2)", "peak_rss_bytes", ">=100 MiB");
	assert_size(sheet, "job (3)", "rss_bytes", "");
	assert_size(sheet, "job (3)", "peak_rss_bytes", "70.0 MiB");
	assert_size(sheet, "job (4)", "peak_rss_bytes", "");
	ck_assert_uint_eq(sketch_cell(sheet, "job (2)", "peak_is_lower_bound").count, 1);
	ASSERT_HOLDS(sheet->notes.at[sheet->notes.count - 1], "processes reached 300 MiB");

	const uint8_t *trend = sketch_cell(sheet, "job (1)", "rss_trend").levels;

	ck_assert(trend[0] == trend[2] && trend[2] < trend[3] && trend[3] == trend[6]);
}

TEST(a_window_has_the_sizes_at_its_end_and_its_own_faults)
{
	MADE(profile, false);
	struct filter filter = { .from = 2500 * MSEC, .to = 4500 * MSEC };
	AUTO_SHEET sheet =
		processes_sheet(&(struct query){ .profile = &profile, .filter = &filter });

	assert_size(sheet, "job (1)", "rss_bytes", "42.0 MiB");
	assert_size(sheet, "job (1)", "peak_rss_bytes", "50.0 MiB");
	assert_size(sheet, "job (2)", "peak_rss_bytes", "100 MiB");
	ck_assert_uint_eq(sketch_cell(sheet, "job (1)", "major_faults").count, 2);
}

TEST(a_group_sums_its_living_members)
{
	MADE(profile, false);
	struct filter filter = { .to = 4500 * MSEC };
	struct query query = { .profile = &profile, .filter = &filter };
	struct error err;

	ck_assert(keys_parse(&query.by, "comm", &err));

	AUTO_SHEET during = processes_sheet(&query);

	filter.to = 0;

	AUTO_SHEET after = processes_sheet(&query);

	assert_size(during, "job", "rss_bytes", "142 MiB");
	assert_size(after, "job", "rss_bytes", "20.0 MiB");
	assert_size(after, "job", "peak_rss_bytes", "");
}

TEST(the_view_has_a_row_for_each_reading)
{
	MADE(profile, true);
	struct filter filter = { .from = 3500 * MSEC, .to = 5500 * MSEC };
	struct query query = { .profile = &profile, .filter = &filter };
	AUTO_FREE char *csv = sketch_report(query, "csv", "memory");
	AUTO_FREE char *text = sketch_report(query, "text", "memory");

	ck_assert_str_eq(
		csv,
		"time_ns,process,rss_bytes,anonymous_bytes,file_bytes,shared_bytes,swap_bytes,"
		"peak_rss_bytes,major_faults,kind,pid,limit_bytes,cache_bytes,pressure_percent,"
		"full_pressure_percent,oom_kills\n"
		"4000000000,[cgroup],943718400,,,,0,,,cgroup,,1073741824,0,0.000,0.000,0\n"
		"4000000000,job (2),104857600,101711872,2097152,1048576,0,104857600,0,process,2,,,,,\n"
		"5000000000,[cgroup],524288000,,,,0,,,cgroup,,1073741824,0,40.000,0.000,1\n");
	ASSERT_HOLDS(text, "Cgroup memory: 500 MiB of 1.0 GiB used, 900 MiB at most; "
			   "pressure 20.0%; 1 OOM kill.");
}

static struct memory_series assert_series(const struct profile *profile, struct filter filter,
					  const char *want)
{
	uint64_t steps[8];
	struct buffer got = { 0 };
	struct memory_series series = memory_series_build(
		&(struct query){ .profile = profile, .filter = &filter }, steps, ARRAY_SIZE(steps));

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		buffer_printf(&got, "%s%.0f", i ? " " : "", (double)steps[i] / MIB);
	ck_assert_str_eq(buffer_text(&got), want);
	vec_free(&got);
	return series;
}

TEST(the_series_rises_before_the_reading_falls_at_an_exit_and_has_the_peaks_between)
{
	MADE(profile, false);

	ck_assert(!assert_series(&profile, (struct filter){ 0 }, "10 10 41 50 142 42 70 60")
			   .is_system);
	assert_series(&profile, (struct filter){ .from = 5 * SEC + 1, .to = 6 * SEC - 1 },
		      "42 42 42 42 42 42 42 42");
}

TEST(the_series_is_the_cgroups_until_a_process_is_chosen)
{
	MADE(profile, true);
	AUTO_FILTER filter = { 0 };
	struct error err;

	ck_assert_uint_eq(assert_series(&profile, filter, "500 500 500 888 900 500 500 500").limit,
			  1024 * MIB);
	ck_assert(filter_add(&filter, FILTER_PID, "2", &err));
	assert_series(&profile, filter, "0 0 0 0 100 0 0 0");
}

TEST(a_cgroup_has_the_tightest_limit_above_it_and_else_the_machine_is_read)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create();
	AUTO_FREE char *inner = mem_printf("%s/cgroup/outer/inner", root);

	sysfs_put(root, "meminfo=MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 400 kB\n"
			"SwapTotal: 50 kB\nSwapFree: 30 kB");
	sysfs_put(root, "vmstat=no_oom_kill 9\noom_kill 3");
	sysfs_put(root, "pressure/memory=some avg10=1.00 total=70\nfull avg10=0.50 total=20");

	struct system_memory_row row = system_memory_read(root, inner);

	ck_assert(row.used == 600 * KIB && row.limit == 1000 * KIB && row.cache == 300 * KIB);
	ck_assert(row.swap == 20 * KIB && row.oom_kills == 3 &&
		  row.flags == SYSTEM_MEMORY_PRESSURE);
	ck_assert(row.some_stalled == 70 * USEC && row.all_stalled == 20 * USEC);

	sysfs_put(root, "cgroup/outer/memory.max=8192");
	sysfs_put(root, "cgroup/outer/inner/memory.max=max");
	sysfs_put(root, "cgroup/outer/inner/memory.current=5000");
	sysfs_put(root,
		  "cgroup/outer/inner/memory.stat=anon 1\ninactive_file 300\nactive_file 200");
	sysfs_put(root, "cgroup/outer/inner/memory.events=oom 4\noom_kill 2");
	row = system_memory_read(root, inner);
	ck_assert(row.used == 4500 && row.limit == 8192 && row.cache == 500 && !row.swap);
	ck_assert(row.oom_kills == 2 && row.flags == SYSTEM_MEMORY_CGROUP);
}

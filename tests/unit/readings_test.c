// SPDX-License-Identifier: GPL-2.0-or-later
/* From sources and made-up readings to the sheets that show them. */
#include "query/views/readings.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/counters/delta.h"
#include "capture/readings/cpus.h"
#include "capture/readings/cpu_times.h"
#include "resolve/resolver.h"
#include "synthetic.h"
#include "sysfs.h"
#include "unit.h"

static void take_chunk(void *profile, struct chunk *chunk)
{
	struct error err;

	ck_assert_msg(profile_add(profile, chunk, &err), "%s", err.message);
	chunk_release(chunk);
}

/* Takes over the batch. */
static struct sheet *sheet_of(struct raw_batch *batch, struct sheet *(*build)(const struct query *),
			      struct filter filter)
{
	struct symbols *symbols = symbols_create(&(struct symbols_options){ 0 });
	struct profile profile = { 0 };
	struct resolver *resolver = resolver_create(&(struct resolver_options){
		.symbols = symbols, .max_workers = 1, .context = &profile, .emit = take_chunk });

	raw_batch_add_row(batch, 0, TABLE_RUN, &(struct run_row){ .flags = RUN_SYSTEM_WIDE }, NULL);
	batch->watermark = UINT64_MAX;
	resolver_push(resolver, batch);
	resolver_flush(resolver);

	struct sheet *sheet =
		build(&(struct query){ .profile = &profile,
				       .filter = &filter,
				       .extras = { .trends = true, .exit_reasons = true } });

	resolver_destroy(resolver);
	symbols_destroy(symbols);
	profile_deinit(&profile);
	return sheet;
}

static void assert_cell(const struct sheet *sheet, size_t row, const char *key, const char *want)
{
	int column = sheet_find_column(sheet, key);
	struct short_text room;

	ck_assert_int_ge(column, 0);
	ck_assert_uint_lt(row, sheet->rows.count);
	ck_assert_str_eq(cell_format(&sheet->rows.at[row]->cells[column],
				     sheet->columns.at[column].type, &room),
			 want);
}

/* In each second an even CPU is 30% user, 10% guest, 10% kernel and 5% interrupts; an odd one
 * idles. */
static void write_stat(const char *root, const char *online, unsigned seconds)
{
	AUTO_FREE char *path = mem_printf("%s/stat", root);
	FILE *file = fopen(path, "w");
	struct cpuset cpus = { 0 };
	struct error err;

	ck_assert(file && cpuset_parse(&cpus, online, &err));
	fputs("cpu  1 1 1 1 1 1 1 1 1 1\n", file);
	cpuset_for_each(cpu, &cpus) {
		unsigned busy = cpu % 2 ? 0 : seconds;

		fprintf(file, "cpu%u %u 0 %u %u 0 0 %u 0 %u 0\n", cpu, 40 * busy, 10 * busy,
			100 * seconds - 55 * busy, 5 * busy, 10 * busy);
	}
	fputs("intr 5 0 0\n", file);
	fclose(file);
}

/* `online` has a list for the start and for each second after it, and then NULL. */
static struct sheet *cpus_of(const char *root, const char *const *online)
{
	AUTO_FREE char *stat = mem_printf("%s/stat", root);
	AUTO_FREE char *present = mem_printf("%s/devices/system/cpu/present", root);
	struct raw_batch *batch = raw_batch_create();
	struct target target = { .kind = TARGET_CPUS };
	struct error err;

	ck_assert(cpuset_read(&target.cpus, present, &err));
	write_stat(root, online[0], 0);

	struct source *source = cpu_source_open_at(
		&(struct source_setup){ .target = &target, .batch = batch }, root, stat, &err);

	ck_assert(source && source->ops->start(source, batch, 0, &err));
	source->ops->stop(source); /* so that no reading is skipped for its cost */
	for (unsigned second = 1; online[second]; second++) {
		write_stat(root, online[second], second);
		source->ops->read(source, batch, second * SEC);
	}
	source->ops->destroy(source);
	return sheet_of(batch, cpus_sheet, (struct filter){ 0 });
}

TEST(a_hybrid_machine_with_cpus_that_come_and_go)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create_hybrid();
	struct sheet *sheet = cpus_of(root, (const char *[]){ "0-3,5,7", "0-5,7", "0-4,7", NULL });

	ck_assert_uint_eq(sheet->rows.count, 8);
	assert_cell(sheet, 2, "type", "P-core");
	assert_cell(sheet, 2, "core", "4");
	assert_cell(sheet, 2, "mhz", "4,700");
	assert_cell(sheet, 2, "user_percent", "30.0%");
	assert_cell(sheet, 2, "guest_percent", "10.0%");
	assert_cell(sheet, 2, "kernel_percent", "10.0%");
	assert_cell(sheet, 2, "interrupt_percent", "5.0%");
	assert_cell(sheet, 2, "idle_percent", "45.0%");
	assert_cell(sheet, 4, "type", "E-core");
	assert_cell(sheet, 4, "busy_percent", "55.0%");
	assert_cell(sheet, 4, "state", "");
	assert_cell(sheet, 5, "state", "offline");
	assert_cell(sheet, 6, "state", "offline");
	assert_cell(sheet, 6, "busy_percent", "");
	assert_cell(sheet, 6, "core", "");
	assert_cell(sheet, 7, "idle_percent", "100.0%");
	sheet_destroy(sheet);
}

TEST(a_cpu_gains_time_only_between_two_readings_that_have_it)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create();
	AUTO_FREE char *stat = mem_printf("%s/stat", root);
	const char *const online[] = { "0", "0,2", "0,2", "2", "0,2" };
	const uint64_t busy[] = { 0, 1, 2, 1, 1 };
	struct cpu_times times = { 0 };

	for (unsigned second = 0; second < ARRAY_SIZE(online); second++) {
		uint64_t user = 0;

		write_stat(root, online[second], 1000 + second);
		cpu_times_read(&times, stat);
		vec_for_each(clock, &times.cpus)
			user += clock->gained.user;
		ck_assert_uint_eq(user, busy[second] * 300 * MSEC);
	}
	vec_free(&times.cpus);
}

TEST(a_machine_with_256_cpus)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create_server();
	struct sheet *sheet = cpus_of(root, (const char *[]){ "0-255", "0-255", NULL });

	ck_assert_uint_eq(sheet->rows.count, 256);
	assert_cell(sheet, 254, "socket", "1");
	assert_cell(sheet, 254, "core", "62");
	assert_cell(sheet, 254, "busy_percent", "55.0%");
	assert_cell(sheet, 254, "mhz", "");
	ck_assert_str_eq(sheet->notes.at[0],
			 "70.4 of 256 CPUs are busy: 0 over 90%, 128 under 10%, 0 offline.");
	sheet_destroy(sheet);
}

TEST(sparse_cpus_have_no_rows_between_them)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create();

	sysfs_put(root, "devices/system/cpu/present=0,8,1024");

	struct sheet *sheet = cpus_of(root, (const char *[]){ "0,8,1024", "0,8,1024", NULL });

	ck_assert_uint_eq(sheet->rows.count, 3);
	assert_cell(sheet, 2, "cpu", "1024");
	sheet_destroy(sheet);
}

static struct raw_batch *batch_with_counter(const char *unit, const char *scale)
{
	struct raw_batch *batch = raw_batch_create();

	raw_batch_add_row(batch, 0, TABLE_COUNTER, &(struct counter_row){ 0 },
			  (const char *[]){ "reads", NULL, unit, scale });
	return batch;
}

static void add_count(struct raw_batch *batch, unsigned second, uint16_t cpu, uint64_t raw,
		      uint64_t running)
{
	struct count_row row = {
		.span = SEC, .raw = raw, .enabled = SEC, .running = running, .cpu = cpu
	};

	raw_batch_add_row(batch, second * SEC, TABLE_COUNT, &row, NULL);
}

TEST(each_cpu_is_scaled_by_itself)
{
	struct raw_batch *batch = batch_with_counter(NULL, NULL);

	add_count(batch, 1, 0, 900, SEC / 10);
	add_count(batch, 1, 1, 10, SEC);

	struct sheet *sheet = sheet_of(batch, counters_sheet, (struct filter){ 0 });

	assert_cell(sheet, 0, "shown_scaled", "~9,010");
	assert_cell(sheet, 0, "shown_raw", "910");
	assert_cell(sheet, 0, "counted_percent", "55.0%");
	sheet_destroy(sheet);
}

TEST(windows_pass_on_the_time_that_they_could_not_count)
{
	static const char *const wanted[] = { "100", "not counted", "~200" };

	for (unsigned i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct raw_batch *batch = batch_with_counter(NULL, NULL);

		add_count(batch, 1, 0, 100, SEC);
		add_count(batch, 2, 0, 0, 0);
		add_count(batch, 3, 0, 50, SEC / 2);

		struct sheet *sheet =
			sheet_of(batch, counters_sheet,
				 (struct filter){ .from = i * SEC, .to = (i + 1) * SEC });

		assert_cell(sheet, 0, "shown_scaled", wanted[i]);
		assert_cell(sheet, 0, "wall_ns", "1.00 s");
		sheet_destroy(sheet);
	}
}

TEST(an_uncore_count_is_shown_in_its_unit)
{
	struct raw_batch *batch = batch_with_counter("MiB", "6.103515625e-5");

	add_count(batch, 1, 0, 1 << 20, SEC);

	struct sheet *sheet = sheet_of(batch, counters_sheet, (struct filter){ 0 });

	assert_cell(sheet, 0, "shown_scaled", "64.0 MiB");
	assert_cell(sheet, 0, "scaled", "1,048,576");
	sheet_destroy(sheet);
}

TEST(time_on_the_other_core_type_is_not_multiplexing)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create_hybrid();
	CLEANUP(counter_plan_deinit) struct counter_plan plan = { 0 };
	struct raw_batch *batch = raw_batch_create();
	struct counter_delta deltas[] = {
		{ 30, 1000, 300 },
		{ 10, 1000, 100 },
	};
	struct error err;

	ck_assert(event_list_parse(&plan.events, "cycles", root, &err));
	for (uint32_t id = 0; id < 2; id++) {
		struct planned_group *group = vec_extend(&plan.groups, 1);

		group->events = &plan.events.groups.at[id];
		vec_push(&group->members, (struct planned_counter){ .id = id });
		vec_extend(&plan.counters, 1);
	}
	counter_deltas_flush(deltas, &plan, batch, (struct delta_label){ .cpu = -1 });
	ck_assert_uint_eq(((const struct count_row *)batch->events.at[0]->row.row)->enabled, 750);
	ck_assert_uint_eq(((const struct count_row *)batch->events.at[1]->row.row)->enabled, 250);
	raw_batch_destroy(batch);
}

static void add_counter(struct raw_batch *batch, struct counter_row counter, const char *name,
			struct count_row count)
{
	raw_batch_add_row(batch, 0, TABLE_COUNTER, &counter,
			  (const char *[]){ name, NULL, NULL, NULL });
	count.counter = counter.id;
	count.span = SEC;
	raw_batch_add_row(batch, SEC, TABLE_COUNT, &count, NULL);
}

/* The E-core's group was enabled for so long, and ran for `running`. */
static struct sheet *hybrid_counters(uint64_t enabled, uint64_t running)
{
	struct raw_batch *batch = raw_batch_create();

	add_counter(batch, (struct counter_row){ 0 }, "cpu_atom/cycles/u",
		    (struct count_row){
			    .raw = running / MSEC, .enabled = enabled, .running = running });
	add_counter(batch, (struct counter_row){ .id = 1 }, "cpu_atom/instructions/u",
		    (struct count_row){
			    .raw = running / MSEC, .enabled = enabled, .running = running });
	add_counter(batch, (struct counter_row){ .id = 2, .leader = 2, .flags = COUNTER_COPY },
		    "cpu_core/cycles/u",
		    (struct count_row){ .raw = 1000, .enabled = SEC, .running = SEC, .cpu = 1 });
	add_counter(batch, (struct counter_row){ .id = 3, .leader = 2, .flags = COUNTER_COPY },
		    "cpu_core/instructions/u",
		    (struct count_row){ .raw = 3000, .enabled = SEC, .running = SEC, .cpu = 1 });
	return sheet_of(batch, counters_sheet, (struct filter){ 0 });
}

TEST(core_types_are_scaled_separately_and_then_added_up)
{
	struct sheet *sheet = hybrid_counters(SEC, SEC / 2);

	ck_assert_uint_eq(sheet->rows.count, 6);
	assert_cell(sheet, 2, "group", "2");
	assert_cell(sheet, 4, "event", "cycles:u");
	assert_cell(sheet, 4, "group", "");
	assert_cell(sheet, 4, "shown_scaled", "~2,000");
	assert_cell(sheet, 5, "shown_ratio", "~2.00 instructions a cycle");
	sheet_destroy(sheet);
}

TEST(a_moment_on_one_core_type_is_not_a_full_pmu)
{
	struct sheet *brief = hybrid_counters(2 * MSEC, 0), *full = hybrid_counters(SEC, 0);

	ck_assert(strstr(brief->notes.at[0], "too briefly"));
	assert_cell(brief, 4, "shown_scaled", "~1,002");
	ck_assert(strstr(full->notes.at[0], "never had room"));
	sheet_destroy(brief);
	sheet_destroy(full);
}

TEST(a_metric_comes_from_its_own_group)
{
	struct raw_batch *batch = raw_batch_create();
	const char *formulas[] = { "a / (a + b)", "a / c" };

	add_counter(batch, (struct counter_row){ 0 }, "a:u",
		    (struct count_row){ .raw = 10, .enabled = SEC, .running = SEC / 2 });
	add_counter(batch, (struct counter_row){ .id = 1 }, "cpu/b/",
		    (struct count_row){ .raw = 30, .enabled = SEC, .running = SEC / 2 });
	for (uint32_t i = 0; i < 2; i++)
		raw_batch_add_row(batch, 0, TABLE_COUNTER,
				  &(struct counter_row){ .id = 2 + i, .flags = COUNTER_METRIC },
				  (const char *[]){ "retiring", NULL, NULL, formulas[i] });
	add_counter(batch, (struct counter_row){ .id = 4, .leader = 4 }, "c",
		    (struct count_row){ .raw = 30, .enabled = SEC, .running = SEC });

	struct sheet *sheet = sheet_of(batch, counters_sheet, (struct filter){ 0 });

	assert_cell(sheet, 2, "shown_scaled", "~25.0%");
	assert_cell(sheet, 3, "shown_scaled", "not counted");
	sheet_destroy(sheet);
}

TEST(any_profile_gives_well_formed_outlines)
{
	struct sheet *(*const builds[])(const struct query *) = { processes_sheet,
								  process_tree_sheet, cpus_sheet,
								  vms_sheet, counters_sheet };

	for (uint64_t seed = 1; seed <= 40; seed++) {
		CLEANUP(synthetic_free) struct chunk_list chunks = { 0 };
		CLEANUP(profile_deinit) struct profile profile = { 0 };
		const struct query query = { .profile = &profile,
					     .filter = &(struct filter){ 0 },
					     .by = { seed % 2, { KEY_PROCESS + seed / 2 % 7 } },
					     .extras = { .trends = true, .exit_reasons = true } };

		synthetic_chunks(&chunks, seed, 3, 20);
		vec_for_each(chunk, &chunks)
			take_chunk(&profile, chunk_hold(*chunk));
		for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
			struct sheet *sheet = builds[i](&query);
			uint32_t most = 0;

			ck_assert(sheet->rows.count || sheet->empty);
			vec_for_each(row, &sheet->rows) {
				ck_assert_uint_le((*row)->depth, most);
				most = (*row)->depth + 1;
			}
			sheet_destroy(sheet);
		}
	}
}

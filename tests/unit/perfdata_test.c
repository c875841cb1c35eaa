// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/clock.h"
#include "capture/perfdata/deferred.h"
#include "capture/perfdata/feature.h"
#include "perfdata_made.h"
#include "unit.h"

#define USER PERF_RECORD_MISC_USER
#define assert_has(text, part) ck_assert_msg(strstr(text, part), "no '%s' in '%s'", part, text)

static const union tables *rows_of(const struct stored *stored)
{
	return &stored->profile.segments.at[0]->rows;
}

/* The path of the module of a sample's frame, counted from its leaf; "" past its root. */
static const char *module_of(const struct stored *stored, size_t sample, unsigned depth)
{
	const union tables *rows = rows_of(stored);
	uint32_t stack = rows->samples.at[sample].stack;

	for (; depth; depth--)
		stack = rows->stacks.at[stack].parent;
	return rows->text.at +
	       rows->modules.at[rows->frames.at[rows->stacks.at[stack].frame].module].path;
}

static uint64_t lost_in(const struct stored *stored, enum loss_cause cause)
{
	uint64_t count = 0;

	vec_for_each(loss, &rows_of(stored)->losses)
		count += loss->cause == cause ? loss->count : 0;
	return count;
}

static void add_samples(struct made *made, size_t count)
{
	for (size_t i = 0; i < count; i++)
		made_sample(made, 0, USER, SEC + i * MSEC, 0x1000 + i % 7, NULL, 0);
}

static void end_round(struct made *made)
{
	made_record(made, PERFDATA_FINISHED_ROUND, 0, NULL, 0);
}

TEST(a_mapping_from_the_next_round_applies_to_later_samples)
{
	struct made made = { 0 };

	made_event(&made, 0);
	for (uint64_t round = 0; round < 6; round++) {
		/* Enough to fill several batches, from a ring that is read before the other. */
		for (uint64_t i = 0; i < 10000; i++)
			made_sample(&made, 0, USER, SEC + (round * 10000 + i) * USEC, 0x1008, NULL,
				    0);
		if (round == 0)
			made_mmap(&made, 0, 0x1000, "/no/first");
		if (round == 4)
			made_mmap(&made, SEC + 30000 * USEC + 1, 0x1000, "/no/second");
		end_round(&made);
	}

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(stored.samples, 60000);
	ck_assert_str_eq(module_of(&stored, 0, 0), "/no/first");
	ck_assert_str_eq(module_of(&stored, 30000, 0), "/no/first");
	ck_assert_str_eq(module_of(&stored, 30001, 0), "/no/second");
	ck_assert_uint_eq(rows_of(&stored)->samples.at[59999].time, 59999 * USEC);
	stored_free(&stored);
}

TEST(compressed_records_are_pieces_of_one_stream)
{
	static const size_t pieces[] = { 1, 13, 4096, 60000 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(pieces); i++) {
		struct made made = { 0 };

		made_event(&made, 0);
		add_samples(&made, 12000);
		made_compress(&made, i % 2 ? PERFDATA_COMPRESSED : PERFDATA_COMPRESSED2,
			      pieces[i / 2]);

		struct stored stored = made_read(&made);

		ck_assert_uint_eq(stored.samples, 12000);
		ck_assert_uint_eq(stored.damage, 0);
		stored_free(&stored);
	}
}

TEST(branch_stacks_and_processor_trace_are_skipped_by_name)
{
	struct made made = { 0 };

	made_event(&made, PERF_SAMPLE_BRANCH_STACK);
	made_sample(&made, 0, USER, SEC, 0x1000, WORDS(1, 0x10, 0x20, 0));
	/* The trace lies outside its record's size, and here it looks like a sample. */
	made_record(&made, PERFDATA_AUXTRACE, 0, WORDS(56, 0, 0, 0, 0));
	made_sample(&made, 0, USER, SEC + 1, 0x1000, WORDS(0));
	made_sample(&made, 0, USER, SEC + 2, 0x1000, WORDS(0));
	made_record(&made, 200, 0, WORDS(1, 2, 3));

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(stored.samples, 2);
	ck_assert_uint_eq(stored.damage, 0);
	assert_has(stored.notices.at, "skipped: branch stacks, processor trace\n");
	stored_free(&stored);
}

TEST(guest_samples_are_never_named_from_the_host)
{
	struct made made = { 0 };

	made_event(&made, 0);
	made_mmap(&made, 0, 0x1000, "/no/host");
	made_sample(&made, 0, PERF_RECORD_MISC_GUEST_USER, SEC, 0x1008, NULL, 0);
	made_sample(&made, 0, PERF_RECORD_MISC_GUEST_KERNEL, SEC + 1, 0xffffffff81000100, NULL, 0);

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(rows_of(&stored)->samples.at[0].mode, MODE_GUEST_USER);
	ck_assert_uint_eq(rows_of(&stored)->samples.at[1].mode, MODE_GUEST_KERNEL);
	assert_has(module_of(&stored, 0, 0), "guest");
	assert_has(module_of(&stored, 1, 0), "guest");
	stored_free(&stored);
}

TEST(a_loss_that_perf_totals_at_the_end_counts_once)
{
	struct made made = { 0 };

	made_event(&made, 0);
	add_samples(&made, 1);
	made_record(&made, PERF_RECORD_LOST, 0, WORDS(1, 40, MADE_TASK, 2 * SEC, 1));
	made_record(&made, PERF_RECORD_LOST_SAMPLES, 0, WORDS(5, MADE_TASK, 2 * SEC, 1));
	made_record(&made, PERF_RECORD_THROTTLE, 0, WORDS(2 * SEC, 1, 1, MADE_TASK, 2 * SEC, 1));
	made_record(&made, PERF_RECORD_LOST_SAMPLES, 0, WORDS(42, 0, 0, 1));
	made_record(&made, PERF_RECORD_LOST_SAMPLES, 1 << 15, WORDS(1000, 0, 0, 1));

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(lost_in(&stored, LOSS_RING_FULL), 47);
	ck_assert_uint_eq(lost_in(&stored, LOSS_THROTTLED), 1);
	stored_free(&stored);
}

TEST(members_of_a_sampled_group_get_their_differences)
{
	struct made made = { 0 };

	made_event(&made, PERF_SAMPLE_READ)->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	made_event(&made, PERF_SAMPLE_READ)->sample_period = 0;
	made_sample(&made, 0, USER, SEC, 0x1000, WORDS(2, 1000, 1, 30, 2));
	made_sample(&made, 0, USER, SEC + 1, 0x1000, WORDS(2, 2000, 1, 30, 2));
	made_sample(&made, 0, USER, SEC + 2, 0x1000, WORDS(2, 3000, 1, 37, 2));

	struct stored stored = made_read(&made);
	const union tables *rows = rows_of(&stored);

	ck_assert_uint_eq(stored.samples, 5);
	ck_assert_uint_eq(rows->samples.at[1].weight, 30);
	ck_assert_uint_eq(rows->samples.at[4].weight, 7);
	ck_assert_uint_eq(rows->samples.at[4].event, 1);
	ck_assert(rows->events.at[1].flags & EVENT_MEMBER);
	stored_free(&stored);
}

/* A group of cycles and instructions on the PMU of this type. */
static void add_hybrid_group(struct made *made, uint64_t pmu)
{
	for (unsigned i = 0; i < 2; i++) {
		struct perf_event_attr *attr = made_event(made, PERF_SAMPLE_READ);

		attr->type = PERF_TYPE_HARDWARE;
		attr->config = pmu << 32 | i;
		attr->sample_period *= !i;
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
}

TEST(an_event_on_two_core_types_is_one_and_its_samples_know_their_cpus)
{
	struct made made = { 0 };

	add_hybrid_group(&made, 4);
	add_hybrid_group(&made, 10);
	add_hybrid_group(&made, 4); /* the user asked for it twice */
	made_record(&made, PERFDATA_ID_INDEX, 0, WORDS(2, 1, 0, 3, MADE_PID, 3, 1, 12, MADE_PID));
	made_sample(&made, 0, USER, SEC, 0x1000, WORDS(2, 1000, 1, 30, 2));
	made_sample(&made, 2, USER, SEC + MSEC, 0x1000, WORDS(2, 1000, 3, 50, 4));

	struct stored stored = made_read(&made);
	const union tables *rows = rows_of(&stored);

	ck_assert_uint_eq(rows->events.count, 4);
	ck_assert_str_eq(rows->text.at + rows->events.at[0].name, "cycles");
	ck_assert_str_eq(rows->text.at + rows->events.at[1].name, "instructions");
	ck_assert_uint_eq(stored.samples, 4);
	for (unsigned i = 0; i < 4; i++) {
		ck_assert_uint_eq(rows->samples.at[i].event, i % 2);
		ck_assert_uint_eq(rows->samples.at[i].cpu, i < 2 ? 3 : 12);
	}
	ck_assert_uint_eq(rows->samples.at[3].weight, 50);
	stored_free(&stored);
}

TEST(of_many_events_those_that_are_sampled_are_kept)
{
	struct made made = { 0 };

	for (unsigned i = 0; i < 300; i++)
		made_event(&made, 0)->config = 100 + i;
	for (unsigned i = 0; i < EVENTS_MAX + 3; i++)
		made_sample(&made, 299 - i, USER, SEC + i, 0x1000, NULL, 0);

	struct stored stored = made_read(&made);
	const union tables *rows = rows_of(&stored);

	ck_assert_uint_eq(stored.samples, EVENTS_MAX);
	ck_assert_str_eq(rows->text.at + rows->events.at[0].name, "type=1/config=0x18f");
	assert_has(stored.notices.at, "3 samples were skipped");
	stored_free(&stored);
}

TEST(deferred_chains_join_their_samples_in_either_order)
{
	const uint64_t marker = (uint64_t)-640;
	struct made made = { 0 };

	(&made_event(&made, PERF_SAMPLE_CALLCHAIN)->read_format)[1] |= (uint64_t)1 << 38;
	made_mmap(&made, 0, 0x1000, "/no/leaf");
	made_mmap(&made, 0, 0x2000, "/no/caller");
	made_record(&made, PERFDATA_CHAIN_DEFERRED, USER,
		    WORDS(71, 2, 0x1008, 0x2008, MADE_TASK, SEC + 1, 1));
	made_sample(&made, 0, USER, SEC, 0x1008, WORDS(2, marker, 71));
	made_sample(&made, 0, USER, SEC + 2, 0x1008, WORDS(2, marker, 72));
	for (uint64_t i = 0; i < 30000; i++) {
		made_sample(&made, 0, USER, 2 * SEC + i, 0x1008, WORDS(0));
		if (i % 1000 == 0)
			end_round(&made);
	}
	made_record(&made, PERFDATA_CHAIN_DEFERRED, USER,
		    WORDS(72, 2, 0x1008, 0x2008, MADE_TASK, 3 * SEC, 1));
	made_sample(&made, 0, USER, 4 * SEC, 0x1008, WORDS(2, marker, 73));

	struct stored stored = made_read(&made);

	ck_assert_str_eq(module_of(&stored, 0, 1), "/no/caller");
	ck_assert_str_eq(module_of(&stored, 1, 1), "/no/caller");
	ck_assert_str_eq(module_of(&stored, 30002, 1), "");
	assert_has(stored.notices.at, "1 samples lack the user stack");
	stored_free(&stored);
}

TEST(a_wild_time_does_not_stretch_the_run)
{
	struct made made = { 0 };

	made_event(&made, 0);
	add_samples(&made, 10);
	made_sample(&made, 0, USER, UINT64_MAX << 32, 0x1000, NULL, 0);

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(stored.samples, 11);
	ck_assert_uint_eq(stored.profile.end, 9 * MSEC);
	stored_free(&stored);
}

TEST(every_truncation_gives_the_whole_samples_and_says_so)
{
	struct made made = { 0 };

	made_event(&made, 0);
	add_samples(&made, 8);

	struct buffer file = made_as_file(&made);
	size_t data = file.count - made.records.count, each = made.records.count / 8;

	for (size_t size = 0; size < file.count; size++) {
		struct stored stored = made_read_bytes(file.at, size);

		ck_assert_uint_eq(stored.samples, sub_or_zero(size, data) / each);
		ck_assert_int_eq(stored.ok, stored.samples != 0);
		if (stored.ok)
			assert_has(stored.notices.at, "cut short");
		stored_free(&stored);
	}
	vec_free(&file);
	made_free(&made);
}

TEST(bad_records_are_counted_and_a_bad_size_ends_the_file)
{
	struct made made = { 0 };

	made_event(&made, 0);
	made_event(&made, 0);
	add_samples(&made, 2);
	made_record(&made, PERF_RECORD_SAMPLE, USER, WORDS(1, 0x1000));
	made_sample(&made, 9, USER, SEC, 0x1000, NULL, 0);
	add_samples(&made, 1);
	vec_extend(&made.records, 8);
	add_samples(&made, 1);

	struct stored stored = made_read(&made);

	ck_assert_uint_eq(stored.samples, 3);
	ck_assert_uint_eq(stored.damage, 24 + 48 + 8 + 48);
	assert_has(stored.notices.at, "2 of its records");
	assert_has(stored.notices.at, "the rest could not be read");
	stored_free(&stored);
}

static void assert_refused(struct buffer file, const char *reason)
{
	struct stored stored = made_read_bytes(file.at, file.count);

	ck_assert(!stored.ok);
	assert_has(stored.err.message, reason);
	stored_free(&stored);
	vec_free(&file);
}

static struct buffer changed(const struct made *made, size_t offset, uint64_t value)
{
	struct buffer file = made_as_file(made);

	memcpy(file.at + offset, &value, sizeof(value));
	return file;
}

TEST(files_past_the_limits_are_refused)
{
	struct made made = { 0 };

	made_event(&made, 0);
	add_samples(&made, 1);
	assert_refused(changed(&made, 0, __builtin_bswap64(0x32454c4946524550)), "big-endian");
	assert_refused(changed(&made, 0, 0x454c494646524550), "of version 1");
	assert_refused(changed(&made, 16, 0), "events is damaged");
	assert_refused(changed(&made, 32, (uint64_t)1 << 40), "events is missing");
	assert_refused(changed(&made, 48, UINT64_MAX), "header is damaged");
	for (size_t i = 0; i < 1100000; i++)
		end_round(&made);
	made_compress(&made, PERFDATA_COMPRESSED, 60000);
	assert_refused(made_as_file(&made), "expands past the limit");
	while (made.events.count <= 1 << 14)
		made_event(&made, 0);
	assert_refused(made_as_pipe(&made), "more events than the limit");
	made_free(&made);
}

/* Reads one of perf's features that holds a count, unless that is 0, and then texts. */
static void read_feature(struct perfdata_header *header, unsigned feature, uint32_t count,
			 const char *const *texts)
{
	struct buffer bytes = { 0 };

	buffer_add(&bytes, &count, count ? sizeof(count) : 0);
	for (; *texts; texts++) {
		uint32_t size = strlen(*texts) + 1;

		buffer_add(&bytes, &size, sizeof(size));
		buffer_add(&bytes, *texts, size);
	}
	perfdata_feature_read(header, feature, cursor_over(bytes.at, bytes.count));
	vec_free(&bytes);
}

TEST(the_architecture_and_core_types_of_another_machine)
{
	enum {
		ARCH = 6,
		CPU_COUNT = 7,
		CORE_TYPES = 30
	};
	static const struct {
		const char *name;
		enum arch arch;
	} machines[] = { { "aarch64", ARCH_ARM64 },
			 { "i686", ARCH_I386 },
			 { "armv7l", ARCH_ARM32 },
			 { "riscv64", ARCH_UNKNOWN } };
	CLEANUP(perfdata_header_deinit) struct perfdata_header header = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		read_feature(&header, ARCH, 0, (const char *[]){ machines[i].name, NULL });
		ck_assert_int_eq(header.arch, machines[i].arch);
	}
	read_feature(&header, CPU_COUNT, 4, (const char *[]){ NULL });
	read_feature(&header, CORE_TYPES, 2,
		     (const char *[]){ "cpu_core", "0-1", "cpu_atom", "2-9", NULL });
	ck_assert_str_eq(header.cpus.at[1].type, "P-core");
	ck_assert_str_eq(header.cpus.at[3].type, "E-core");
	ck_assert(!header.is_partial);
}

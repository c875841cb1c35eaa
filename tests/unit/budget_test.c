// SPDX-License-Identifier: GPL-2.0-or-later
/* A profile that is swapped out gives the same answers as one in memory. */
#include "base/clock.h"
#include "query/scan/budget.h"
#include "recording/swap.h"
#include "sketch.h"
#include "unit.h"

enum {
	SEGMENTS = 6,
	TARGET = 48 * KIB /* every segment passes its share of this, as do its paths and nodes */
};

struct copy {
	struct budget budget;
	struct profile profile;
};

static void copy_deinit(struct copy *copy)
{
	profile_deinit(&copy->profile);
	budget_deinit(&copy->budget);
}

static void add_random_sample(struct sketch *sketch, uint64_t *seed)
{
	static const char *const leaves[] = { "", ";+inner",
					      ";libc.so.6!pthread_mutex_lock;[kernel]!schedule" };
	struct sample_row sample = { .time = sketch->time + MSEC,
				     .weight = 1 + unit_random(seed) % MSEC,
				     .thread = 1 + unit_random(seed) % SKETCH_THREADS,
				     .cpu = unit_random(seed) % 3 };
	size_t leaf = unit_random(seed) % ARRAY_SIZE(leaves);
	struct buffer stack = { 0 };

	buffer_printf(&stack, unit_random(seed) % 10 ? "main" : "~;f0");
	for (uint64_t depth = unit_random(seed) % 12; depth; depth--)
		buffer_printf(&stack, ";f%u", (unsigned)(unit_random(seed) % 6));
	buffer_printf(&stack, "%s", leaves[leaf]);
	if (leaf == 2) {
		sample.event = SKETCH_OFF_CPU;
		sample.wait = WAIT_LOCK;
	}
	sketch_add(sketch, buffer_text(&stack), sample);
	vec_free(&stack);
}

static const struct profile *random_profile(struct sketch *sketch)
{
	uint64_t seed = 1;

	for (unsigned i = 1; i < SEGMENTS * 150; i++) {
		if (i % 150 == 0)
			sketch_start_segment(sketch);
		add_random_sample(sketch, &seed);
	}
	return sketch_flush(sketch);
}

static bool copy_from(struct copy *copy, const struct profile *profile, struct error *err)
{
	bool ok = true;

	vec_for_each(segment, &profile->segments) {
		struct chunk *chunk = segment_to_chunk(*segment);

		ok = ok && budget_add(&copy->budget, &copy->profile, chunk, err);
		chunk_release(chunk);
	}
	return ok;
}

static void assert_same(struct query query, const struct profile *other, const char *format,
			const char *view)
{
	AUTO_FREE char *wanted = sketch_report(query, format, view);

	query.profile = other;

	AUTO_FREE char *got = sketch_report(query, format, view);

	ck_assert_msg(!strcmp(got, wanted), "%s as %s:\n%.1500s\nis not\n%.1500s", view, format,
		      got, wanted);
}

TEST(every_view_is_the_same_from_a_profile_that_is_swapped_out)
{
	CLEANUP(copy_deinit) struct copy copy = { .profile.memory_target = TARGET };
	struct error err;

	SKETCH(sketch, .time = 0);

	struct query query = { .profile = random_profile(&sketch) };

	ck_assert(copy_from(&copy, query.profile, &err));
	for (size_t i = 0; i < SEGMENTS - 1; i++)
		ck_assert(!copy.profile.segments.at[i]->rows.samples.count);
	for (const struct view *view = views; view->name; view++)
		assert_same(query, &copy.profile, "text", view->name);
	assert_same(query, &copy.profile, "folded", "functions");
	ck_assert(swap_is_out(copy.profile.segments.at[0]));
}

TEST(so_are_keys_filters_waits_and_comparisons)
{
	static const char *const key_lists[] = { "function", "thread,function", "cpu", "line",
						 "event,module" };
	CLEANUP(copy_deinit) struct copy copy = { .profile.memory_target = TARGET };
	AUTO_FILTER focus = { .from = 100 * MSEC };
	struct error err;

	SKETCH(sketch, .time = 0);

	const struct profile *profile = random_profile(&sketch);
	const struct filter early = { .to = 400 * MSEC }, waits = { .event = SKETCH_OFF_CPU + 1 };

	ck_assert(copy_from(&copy, profile, &err));
	ck_assert(filter_add(&focus, FILTER_FUNCTION, "f3", &err) &&
		  filter_add(&focus, FILTER_HIDE, "f1", &err));
	for (size_t i = 0; i < ARRAY_SIZE(key_lists); i++) {
		struct query query = { .profile = profile };

		ck_assert(keys_parse(&query.by, key_lists[i], &err));
		assert_same(query, &copy.profile, "csv", "functions");
		query.filter = &waits;
		assert_same(query, &copy.profile, "csv", "functions");
		query.filter = &focus;
		assert_same(query, &copy.profile, "csv", "functions");
		query.baseline = &early;
		if (!keys_have(&query.by, KEY_EVENT))
			assert_same(query, &copy.profile, "csv", "functions");
	}
}

TEST(a_table_keeps_no_calls_and_says_so)
{
	CLEANUP(copy_deinit) struct copy copy = { .profile.memory_target = TARGET };
	struct error err;

	SKETCH(sketch, .time = 0);
	ck_assert(copy_from(&copy, random_profile(&sketch), &err));

	AUTO_TREE tree = tree_build(
		&(struct query){ .profile = &copy.profile, .filter = &(struct filter){ 0 } },
		TREE_RANKING);

	ck_assert_uint_eq(tree->nodes.count, 1);
	ck_assert_ptr_null(tree->empty);
	ASSERT_HOLDS(tree->no_calls, "--memory");
}

TEST(a_late_name_reaches_a_segment_that_was_swapped_out)
{
	CLEANUP(copy_deinit) struct copy copy = { .profile.memory_target = TARGET };
	struct error err;

	SKETCH(sketch, .time = 0);
	ck_assert(copy_from(&copy, random_profile(&sketch), &err));

	struct chunk *late = chunk_create(0);
	struct frame_row frame = sketch.profile.segments.at[0]->rows.frames.at[2];

	frame.id = 1;
	vec_push(&late->rows.frames, frame);
	ck_assert(profile_add(&sketch.profile, late, &err) &&
		  budget_add(&copy.budget, &copy.profile, late, &err));
	chunk_release(late);
	assert_same((struct query){ .profile = &sketch.profile }, &copy.profile, "folded",
		    "functions");
}

TEST(code_that_each_segment_repeats_is_held_once)
{
	CLEANUP(copy_deinit) struct copy copy = { .profile.memory_target = 64 };
	struct buffer held = { 0 };
	struct error err;

	SKETCH(sketch, .time = 0);
	for (uint64_t i = 0; i < 3; i++) {
		sketch_run(&sketch, "main", 1);
		builder_code(&sketch.builder, 1, 100, "hot ", 4);
		builder_code(&sketch.builder, 1, 200 + i, "new ", 4);
		sketch_start_segment(&sketch);
	}
	ck_assert(copy_from(&copy, sketch_flush(&sketch), &err));
	vec_for_each(segment, &copy.profile.segments)
		vec_for_each(code, &(*segment)->rows.code)
			buffer_add(&held, (*segment)->rows.code_bytes.at + code->bytes, code->size);
	ck_assert_str_eq(buffer_text(&held), "hot new new new ");
	vec_free(&held);
}

TEST(a_tree_past_the_limit_is_empty_and_its_report_fails)
{
	CLEANUP(copy_deinit)
	struct copy copy = { .profile = { .memory_target = TARGET, .memory_limit = 256 * KIB } };
	struct report report = { .query = { .profile = &copy.profile,
					    .filter = &(struct filter){ 0 } } };
	struct error err;

	SKETCH(sketch, .time = 0);
	ck_assert(copy_from(&copy, random_profile(&sketch), &err));

	AUTO_TREE tree = tree_build(&report.query, 0);

	ck_assert_uint_eq(tree->nodes.count, 1);
	ASSERT_HOLDS(tree->empty, "more than the 256 KiB");
	report.format = format_find("folded", &err);
	ck_assert(!report_write(stdout, &report, &err));
	ASSERT_HOLDS(err.message, "--time");
	assert_same((struct query){ .profile = &sketch.profile }, &copy.profile, "csv",
		    "functions");
}

TEST(without_a_temporary_file_it_stays_in_memory_up_to_the_limit)
{
	CLEANUP(copy_deinit) struct copy roomy = { .profile.memory_target = TARGET };
	CLEANUP(copy_deinit)
	struct copy tight = { .profile = { .memory_target = TARGET, .memory_limit = TARGET } };
	struct error err;

	SKETCH(sketch, .time = 0);
	setenv("TMPDIR", "/dev/null", 1);
	ck_assert(copy_from(&roomy, random_profile(&sketch), &err));
	ck_assert(!copy_from(&tight, &sketch.profile, &err));
	unsetenv("TMPDIR");
	ASSERT_HOLDS(err.message, "cannot make a file in /dev/null (TMPDIR)");
	assert_same((struct query){ .profile = &sketch.profile }, &roomy.profile, "csv",
		    "functions");
}

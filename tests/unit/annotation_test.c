// SPDX-License-Identifier: GPL-2.0-or-later
/* The sums and rows of an annotation, on a made-up profile of arm64 code. */
#include <errno.h>
#include <unistd.h>

#include "profile/builder.h"
#include "query/annotation/annotation.h"
#include "query/annotation/choice.h"
#include "query/annotation/source_file.h"
#include "sketch.h"
#include "unit.h"

enum {
	WALK = 0x1000,
	LEAF = 0x2000,
	LOAD = WALK,
	ATOMIC = WALK + 4,
	RECURSE = WALK + 8,
	CALL = WALK + 12
};

static const uint32_t code[] = {
	0xf9400001, /* ldr x1, [x0] */
	0xb8e00020, /* ldaddal w0, w0, [x1] */
	0x97fffffe, /* bl walk */
	0x940003fd, /* bl leaf */
	0x54ffff81, /* b.ne walk */
	0xd65f03c0, /* ret */
};

struct maker {
	struct builder builder;
	uint32_t module;
};

static uint32_t add_frame(struct maker *maker, uint32_t parent, uint64_t address, uint32_t line)
{
	struct builder *builder = &maker->builder;
	bool in_walk = address < LEAF;
	struct function_row function = { .name = builder_text(builder, in_walk ? "walk" : "leaf"),
					 .module = maker->module,
					 .start = in_walk ? WALK : LEAF,
					 .size = sizeof(code) };
	struct location_row location = { builder_function(builder, &function), 0,
					 builder_text(builder, "/absent/walk.c"), line };
	struct frame_row frame = { builder_new_id(builder, TABLE_FRAME), maker->module,
				   builder_location(builder, &location), address };

	builder_add(builder, TABLE_FRAME, &frame);
	return builder_stack(builder, parent, frame.id);
}

static void add_sample(struct maker *maker, uint32_t stack, uint64_t weight)
{
	builder_add(&maker->builder, TABLE_SAMPLE,
		    &(struct sample_row){ maker->builder.chunk->start, weight, stack,
					  .cpu = CPU_NONE });
}

/* Every sample is taken two levels down in the recursion. */
static void add_segment_of(enum module_kind kind, struct profile *profile, uint32_t number,
			   bool with_code)
{
	struct maker maker = { 0 };
	struct builder *builder = &maker.builder;
	struct error err;

	builder_init(builder, number, number * 100);
	maker.module = builder_new_id(builder, TABLE_MODULE);
	builder_add(builder, TABLE_MODULE,
		    &(struct module_row){ maker.module, builder_text(builder, "/absent/program"),
					  .kind = kind, .arch = ARCH_ARM64 });
	if (with_code)
		builder_code(builder, maker.module, WALK, code, sizeof(code));

	uint32_t deep = add_frame(&maker, STACK_END_COMPLETE, RECURSE + 3, 12);

	deep = add_frame(&maker, deep, RECURSE + 3, 12);
	add_sample(&maker, add_frame(&maker, deep, LOAD, 10), 1);
	add_sample(&maker, add_frame(&maker, deep, ATOMIC, 10), 20);
	add_sample(&maker, add_frame(&maker, add_frame(&maker, deep, CALL + 3, 13), LEAF, 30), 300);

	struct chunk *chunk = builder_take(builder, number * 100 + 100);

	ck_assert_msg(profile_add(profile, chunk, &err), "%s", err.message);
	chunk_release(chunk);
	builder_deinit(builder);
}

static void add_segment(struct profile *profile, uint32_t number, bool with_code)
{
	add_segment_of(MODULE_FILE, profile, number, with_code);
}

static void update(struct annotation *annotation, const struct profile *profile,
		   enum annotation_mode mode)
{
	const struct query query = { .profile = profile, .filter = &(struct filter){ .event = 1 } };

	ck_assert(
		annotation_update(annotation, &query, &(struct annotation_style){ .mode = mode }));
}

TEST(recursion_counts_once_and_code_serves_every_segment)
{
	struct annotation *annotation = annotation_create("walk", "/absent/program");
	struct profile profile = { 0 };

	add_segment(&profile, 0, true);
	add_segment(&profile, 1, false);
	update(annotation, &profile, ANNOTATION_ASSEMBLY);

	const struct annotation_row *rows = annotation->rows.at;

	ck_assert_uint_eq(annotation->rows.count, ARRAY_SIZE(code));
	ck_assert_uint_eq(annotation->whole, 642);
	ck_assert_uint_eq(annotation->figures.self + annotation->figures.calls, 642);
	ck_assert_str_eq(rows[0].text, "ldr     x1, [x0]");
	ck_assert_uint_eq(rows[1].figures.self, 40);
	ck_assert_uint_eq(rows[1].figures.samples, 2);
	ck_assert_str_eq(rows[2].remark, "walk");
	ck_assert_uint_eq(rows[2].figures.calls, 0);
	ck_assert_str_eq(rows[3].callee.function, "leaf");
	ck_assert_uint_eq(rows[3].figures.calls, 600);
	ck_assert_uint_eq(rows[4].jump, 1);
	ck_assert_uint_eq(annotation_next_hottest(annotation, SIZE_MAX), 1);
	ck_assert_uint_eq(annotation_next_hottest(annotation, 1), 0);
	ck_assert_uint_eq(annotation_next_hottest(annotation, 0), 3);
	ck_assert_uint_eq(annotation_next_hottest(annotation, 3), SIZE_MAX);

	update(annotation, &profile, ANNOTATION_SOURCE);
	ck_assert_uint_eq(annotation->rows.at[1].line, 10);
	ck_assert_uint_eq(annotation->rows.at[1].figures.self, 42);
	annotation_destroy(annotation);
	profile_deinit(&profile);
}

TEST(addresses_stand_in_until_the_code_arrives)
{
	struct annotation *annotation = annotation_create("walk", "/absent/program");
	struct profile profile = { 0 };

	add_segment(&profile, 0, false);
	update(annotation, &profile, ANNOTATION_ASSEMBLY);
	ck_assert_uint_eq(annotation->rows.count, 4);
	ck_assert_ptr_nonnull(strstr(annotation->notes.at[0], "Only addresses"));

	uint64_t id = annotation->rows.at[1].id;

	add_segment(&profile, 1, true);
	update(annotation, &profile, ANNOTATION_ASSEMBLY);
	ck_assert_uint_eq(annotation->rows.count, ARRAY_SIZE(code));
	ck_assert_uint_eq(annotation->rows.at[1].id, id);
	annotation_destroy(annotation);
	profile_deinit(&profile);
}

TEST(a_note_says_why_each_kind_of_code_is_missing)
{
	static const struct {
		enum module_kind kind;
		const char *words;
	} cases[] = { { MODULE_KERNEL, "only by root" },
		      { MODULE_JIT, "made at run time" },
		      { MODULE_GUEST, "a guest's code" },
		      { MODULE_UNKNOWN, "no known mapping" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct annotation *annotation = annotation_create("walk", "/absent/program");
		struct profile profile = { 0 };

		add_segment_of(cases[i].kind, &profile, 0, false);
		update(annotation, &profile, ANNOTATION_ASSEMBLY);
		ASSERT_HOLDS(annotation->notes.at[0], cases[i].words);
		annotation_destroy(annotation);
		profile_deinit(&profile);
	}
}

TEST(a_callee_without_samples_or_code_has_a_note_alone)
{
	struct annotation *annotation = annotation_create("idle", "/absent/program");
	struct profile profile = { 0 };

	add_segment(&profile, 0, true);
	update(annotation, &profile, ANNOTATION_BOTH);
	ck_assert_uint_eq(annotation->rows.count, 0);
	ASSERT_HOLDS(annotation->notes.at[0], "has no samples in the selection");
	annotation_destroy(annotation);
	profile_deinit(&profile);
}

TEST(a_name_that_fits_too_many_functions_or_none_is_explained)
{
	struct buffer others = { 0 };
	struct error err;
	struct site site;

	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;job1;job2;job3;job4;job5;job6;job7", 1);

	const struct query query = { .profile = sketch_flush(&sketch),
				     .filter = &(struct filter){ 0 } };

	ck_assert(!choose_function(&query, "job", &site, &others, &err));
	ASSERT_HOLDS(err.message, "job5 in sketch; and 2 more");
	ck_assert(!choose_function(&query, "elsewhere", &site, &others, &err));
	ASSERT_HOLDS(err.message, "sampletop report lists the functions");
	vec_free(&others);
}

static void assert_sought_at(const char *rule, const char *path, const char *wanted)
{
	CLEANUP(source_map_deinit) struct source_map map = { 0 };

	ck_assert(source_map_add(&map, rule, &(struct error){ 0 }));

	struct source_file *source = source_file_open(&map, path, getuid());

	ck_assert_int_eq(source->error, ENOENT);
	ck_assert_str_eq(source->path, wanted);
	source_file_destroy(source);
}

TEST(a_rule_for_source_fits_whole_folders)
{
	assert_sought_at(" /absent/app// = /absent/new/ ", "/absent/app/a.c", "/absent/new/a.c");
	assert_sought_at("/absent/app=/absent/new", "/absent/apple/a.c", "/absent/apple/a.c");
	assert_sought_at("/other=/absent/new", "/absent/a.c", "/absent/a.c");
	assert_sought_at("/=/absent/new", "/absent/a.c", "/absent/new/absent/a.c");
	assert_sought_at(".=/absent/new", "lib/a.c", "/absent/new/lib/a.c");
	assert_sought_at(".=/absent/new", "/absent/a.c", "/absent/a.c");
}

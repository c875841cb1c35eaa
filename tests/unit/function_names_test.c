// SPDX-License-Identifier: GPL-2.0-or-later
/* Which function rows are one function, in one profile and between two. */
#include "profile/builder.h"
#include "query/pairing.h"
#include "tests/unit/unit.h"

struct made {
	struct profile profile;
	struct function_names names;
	VEC(struct site) sites; /* in the order of made_add() */
};

/* A row for "work", in a segment of its own. Returns whether an earlier name has changed. */
static bool made_add(struct made *made, const char *build, const char *file, uint32_t line,
		     uint64_t start)
{
	struct builder builder;
	struct error err;

	builder_init(&builder, (uint32_t)made->sites.count, made->sites.count);

	struct module_row module = { .id = builder_new_id(&builder, TABLE_MODULE),
				     .kind = MODULE_FILE };

	module.path = builder_text(&builder, "/bin/program");
	module.build_id = builder_text(&builder, build);
	builder_add(&builder, TABLE_MODULE, &module);

	struct function_row row = { .module = module.id, .start = start, .line = line };

	row.name = builder_text(&builder, "work");
	row.file = builder_text(&builder, file);
	row.column = *file && !line; /* as from a symbol table */
	builder_function(&builder, &row);

	struct chunk *chunk = builder_take(&builder, made->sites.count + 1);

	ck_assert(profile_add(&made->profile, chunk, &err));
	chunk_release(chunk);
	builder_deinit(&builder);

	bool changed = function_names_update(&made->names, &made->profile);
	const struct segment *segment = made->profile.segments.at[made->sites.count];

	vec_push(&made->sites,
		 (struct site){ .variant_id = function_names_find(&made->names, segment, &row)->id,
				.function = "work",
				.module = "/bin/program" });
	return changed;
}

static const char *made_name(const struct made *made, size_t index)
{
	const struct segment *segment = made->profile.segments.at[index];

	return function_names_get(&made->names, segment, &segment->rows.functions.at[1]);
}

static void made_deinit(struct made *made)
{
	function_names_deinit(&made->names);
	profile_deinit(&made->profile);
	vec_free(&made->sites);
}

#define MADE CLEANUP(made_deinit) struct made
#define PAIRING CLEANUP(pairing_deinit) struct pairing

TEST(a_name_is_qualified_only_once_another_function_has_it)
{
	MADE made = { 0 };

	ck_assert(!made_add(&made, "aa", "a.c", 0, 0x100));
	ck_assert(!made_add(&made, "aa", "/src/a.c", 10, 0x100)); /* with debug information */
	ck_assert(!made_add(&made, "aa", "/src/a.c", 10, 0));	  /* inlined */
	ck_assert_str_eq(made_name(&made, 0), "work");
	ck_assert(made_add(&made, "aa", "/src/b.c", 10, 0x200));
	for (size_t i = 0; i < 3; i++)
		ck_assert_str_eq(made_name(&made, i), "work [a.c]");
	ck_assert(made_add(&made, "aa", "/src/b.c", 20, 0));
	ck_assert_str_eq(made_name(&made, 0), "work [a.c]");
	ck_assert_str_eq(made_name(&made, 3), "work [b.c:10]");
	ck_assert(made_add(&made, "0123456789", "/src/b.c", 20, 0));
	ck_assert_str_eq(made_name(&made, 4), "work [b.c:20, build aa000000]");
	ck_assert_str_eq(made_name(&made, 5), "work [build 01234567]");
}

static bool are_paired(const struct pairing *pairing, const struct site *a, const struct site *b)
{
	return pairing_key(pairing, a, false) == pairing_key(pairing, b, true);
}

TEST(functions_pair_by_their_order_when_lines_move)
{
	MADE now = { 0 };
	MADE before = { 0 };
	PAIRING pairing = { 0 };

	made_add(&before, "aa", "/old/a.cc", 10, 0);
	made_add(&before, "aa", "/old/a.cc", 11, 0);
	made_add(&now, "bb", "/new/a.cc", 11, 0);
	made_add(&now, "bb", "/new/a.cc", 12, 0);
	pairing_init(&pairing, &now.names, &before.names);
	for (size_t i = 0; i < 4; i++)
		ck_assert(are_paired(&pairing, &now.sites.at[i / 2], &before.sites.at[i % 2]) ==
			  (i / 2 == i % 2));
	ck_assert_str_eq(pairing_site(&pairing, &before.sites.at[0], true).function,
			 "work [a.cc:11]");
	ck_assert_str_eq(pairing_baseline_name(&pairing, "work [a.cc:11]"), "work [a.cc:10]");
}

TEST(a_function_pairs_by_file_when_only_one_run_sampled_its_namesake)
{
	MADE now = { 0 };
	MADE before = { 0 };
	PAIRING pairing = { 0 };

	made_add(&before, "aa", "/src/b.c", 5, 0x100);
	made_add(&now, "bb", "/src/a.c", 5, 0x100);
	made_add(&now, "bb", "b.c", 0, 0x200);
	pairing_init(&pairing, &now.names, &before.names);
	ck_assert(!are_paired(&pairing, &now.sites.at[0], before.sites.at));
	ck_assert(are_paired(&pairing, &now.sites.at[1], before.sites.at));
	ck_assert_str_eq(pairing_site(&pairing, before.sites.at, true).function, "work [b.c]");
}

TEST(against_a_recording_without_declarations_they_share_a_row)
{
	MADE now = { 0 };
	MADE old = { 0 };
	PAIRING pairing = { 0 };

	made_add(&old, "aa", "", 0, 0x100);
	made_add(&old, "aa", "", 0, 0x200);
	made_add(&now, "aa", "/src/a.c", 5, 0x100);
	made_add(&now, "aa", "/src/b.c", 5, 0x200);
	ck_assert_str_eq(made_name(&old, 1), "work");
	pairing_init(&pairing, &now.names, &old.names);
	for (size_t i = 0; i < 2; i++) {
		ck_assert(are_paired(&pairing, &now.sites.at[i], old.sites.at));
		ck_assert_str_eq(pairing_site(&pairing, &now.sites.at[i], false).function, "work");
	}
}

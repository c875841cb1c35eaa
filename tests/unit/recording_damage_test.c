// SPDX-License-Identifier: GPL-2.0-or-later
/* Cut and damaged recordings give every intact block, and say that the rest is missing. */
#include "stored.h"
#include "unit.h"

struct fixture {
	struct chunk_list chunks; /* one to a block */
	struct buffer file;
	size_t *starts, blocks;
};

static struct fixture fixture_make(unsigned rows)
{
	struct fixture fixture = { 0 };

	synthetic_chunks(&fixture.chunks, 5, 2, rows);
	fixture.file = stored_write(&fixture.chunks);
	fixture.starts = stored_blocks(&fixture.file, &fixture.blocks);
	ck_assert_uint_eq(fixture.blocks, fixture.chunks.count + 2);
	return fixture;
}

static void fixture_free(struct fixture *fixture)
{
	synthetic_free(&fixture->chunks);
	vec_free(&fixture->file);
	free(fixture->starts);
}

/* Takes out the rows that the reader added, which leaves what it read. */
static void drop_report(struct profile *profile)
{
	segment_destroy(profile->segments.at[--profile->segments.count]);
	vec_for_each(segment, &profile->segments)
		for (size_t i = (*segment)->rows.losses.count; i--;)
			if ((*segment)->rows.losses.at[i].cause == LOSS_DAMAGE)
				vec_remove(&(*segment)->rows.losses, i, 1);
}

/* The bytes must read as just the chunks that lay outside [from, to), with a notice. */
static void assert_loses_only(const struct fixture *fixture, const void *bytes, size_t size,
			      size_t from, size_t to, const char *notice)
{
	struct stored read = stored_read(bytes, size);
	struct profile intact = { 0 };
	struct error err;

	for (size_t i = 0; i < fixture->chunks.count; i++)
		if (fixture->starts[i + 1] <= from || fixture->starts[i] >= to)
			ck_assert(profile_add(&intact, fixture->chunks.at[i], &err));
	ck_assert_msg(read.ok == (intact.segments.count != 0), "at %zu: %s", from,
		      read.err.message);
	if (read.ok) {
		ck_assert_msg(read.damage && strstr(read.notices.at, notice), "silent at %zu",
			      from);
		drop_report(&read.profile);
		synthetic_assert_equal(&intact, &read.profile);
	}
	profile_deinit(&intact);
	stored_free(&read);
}

TEST(every_truncation)
{
	struct fixture fixture = fixture_make(1);

	for (size_t size = 0; size < fixture.file.count; size++)
		assert_loses_only(&fixture, fixture.file.at, size, size, SIZE_MAX, "cut short");
	fixture_free(&fixture);
}

static void assert_flip_is_said(struct fixture *fixture, size_t at, int bits)
{
	bool is_in_end = at >= fixture->starts[fixture->blocks - 1];

	fixture->file.at[at] = (char)(fixture->file.at[at] ^ bits);
	assert_loses_only(fixture, fixture->file.at, fixture->file.count, at, at + 1,
			  is_in_end ? "cut short" : "damaged");
	fixture->file.at[at] = (char)(fixture->file.at[at] ^ bits);
}

TEST(a_thousand_flipped_bytes)
{
	struct fixture fixture = fixture_make(4);
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		size_t at = unit_random(&seed) % fixture.file.count;

		assert_flip_is_said(&fixture, at, 1 + (int)(unit_random(&seed) % 255));
	}
	fixture_free(&fixture);
}

TEST(every_byte_of_the_headers_and_the_index_flipped)
{
	struct fixture fixture = fixture_make(1);

	for (size_t at = 0; at < fixture.starts[0] + sizeof(struct block_header); at++)
		assert_flip_is_said(&fixture, at, 2);
	for (size_t at = fixture.starts[fixture.blocks - 2]; at < fixture.file.count; at++)
		assert_flip_is_said(&fixture, at, 2);
	fixture_free(&fixture);
}

/* The file with [from, to) replaced. */
static void assert_splice_is_said(const struct fixture *fixture, size_t from, size_t to,
				  const void *bytes, size_t size)
{
	struct buffer changed = { 0 };

	buffer_add(&changed, fixture->file.at, from);
	buffer_add(&changed, bytes, size);
	buffer_add(&changed, fixture->file.at + to, fixture->file.count - to);
	assert_loses_only(fixture, changed.at, changed.count, from, to, "damaged");
	vec_free(&changed);
}

TEST(bytes_removed_added_or_repeated)
{
	struct fixture fixture = fixture_make(4);
	const size_t *starts = fixture.starts, end = fixture.file.count;
	static const char zeros[4096];

	assert_splice_is_said(&fixture, starts[2], starts[3], NULL, 0);
	assert_splice_is_said(&fixture, starts[2] + 50, starts[2] + 500, NULL, 0);
	assert_splice_is_said(&fixture, starts[5] + 50, starts[6] - 10, NULL, 0);
	assert_splice_is_said(&fixture, 0, starts[1] + 5, NULL, 0);
	assert_splice_is_said(&fixture, 0, sizeof(zeros), zeros, sizeof(zeros));
	assert_splice_is_said(&fixture, starts[3], starts[3], "a login banner\n", 15);
	assert_splice_is_said(&fixture, 0, 0, "a login banner\n", 15);
	assert_splice_is_said(&fixture, starts[3], starts[3], fixture.file.at + starts[1],
			      starts[2] - starts[1]);
	assert_splice_is_said(&fixture, end, end, fixture.file.at, end);
	fixture_free(&fixture);
}

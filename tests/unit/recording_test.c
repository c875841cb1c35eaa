// SPDX-License-Identifier: GPL-2.0-or-later
/* Intact recordings: what is written is what is read. */
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "pipeline/session.h"
#include "profile/builder.h"
#include "stored.h"
#include "unit.h"

static struct profile profile_of(const struct chunk_list *chunks)
{
	struct profile profile = { 0 };
	struct error err;

	vec_for_each(chunk, chunks)
		ck_assert_msg(profile_add(&profile, *chunk, &err), "%s", err.message);
	return profile;
}

/* Returns the number of blocks that they took. */
static size_t assert_round_trip(const struct chunk_list *chunks)
{
	struct profile profile = profile_of(chunks);
	struct buffer file = stored_write(chunks);
	struct stored read = stored_read(file.at, file.count);
	size_t blocks;

	ck_assert_msg(read.ok, "%s", read.err.message);
	synthetic_assert_equal(&profile, &read.profile);
	free(stored_blocks(&file, &blocks));
	stored_free(&read);
	vec_free(&file);
	profile_deinit(&profile);
	return blocks;
}

TEST(any_profile_reads_back_equal)
{
	for (uint64_t seed = 1; seed <= 100; seed++) {
		struct chunk_list chunks = { 0 };

		synthetic_chunks(&chunks, seed, 1 + seed % 3, (unsigned)(seed % 40));
		assert_round_trip(&chunks);
		synthetic_free(&chunks);
	}
}

TEST(a_whole_segment_is_written_in_pieces)
{
	struct chunk_list chunks = { 0 }, whole = { 0 };

	synthetic_chunks(&chunks, 7, 1, 4000);

	struct profile profile = profile_of(&chunks);

	vec_push(&whole, segment_to_chunk(profile.segments.at[0]));
	ck_assert_uint_gt(whole.at[0]->rows.text.count, MIB);
	ck_assert_uint_gt(assert_round_trip(&whole), 10);
	profile_deinit(&profile);
	synthetic_free(&chunks);
	synthetic_free(&whole);
}

TEST(rows_that_never_vary_are_padded_to_stay_readable)
{
	struct chunk_list chunks = { 0 };

	for (uint32_t segment = 0; segment < 5; segment++) {
		vec_push(&chunks, chunk_create(segment));
		tables_extend(&chunks.at[segment]->rows, TABLE_CPU_TIME, 900000);
	}

	struct buffer file = stored_write(&chunks);

	synthetic_free(&chunks);

	struct stored read = stored_read(file.at, file.count);

	ck_assert_msg(read.ok, "%s", read.err.message);
	ck_assert_uint_gt(profile_size(&read.profile), FORMAT_EXPANSION_ALLOWANCE);
	stored_free(&read);
	vec_free(&file);
}

TEST(the_index_leads_to_a_stretch_of_time)
{
	struct chunk_list chunks = { 0 };
	struct chunk *late = chunk_create(5);
	size_t count;

	/* Segment N covers 3N to 3N + 3 seconds, and 5 gets a late row at the end of the file. */
	synthetic_chunks(&chunks, 3, 10, 5);
	late->start = late->end = 15 * SEC;
	vec_push(&late->rows.frames, (struct frame_row){ .id = 1, .offset = 4242 });
	vec_push(&chunks, late);

	struct buffer file = stored_write(&chunks);
	AUTO_FREE size_t *starts = stored_blocks(&file, &count);

	file.at[starts[7] + 40] ^= 1; /* in segment 2, which is never read */

	struct stored read = stored_read_times(file.at, file.count, 16 * SEC, 17 * SEC);
	const uint32_t wanted[] = { 0, 5, 6, 9 };

	ck_assert(read.ok && !read.damage);
	ck_assert_uint_eq(read.profile.segments.count, ARRAY_SIZE(wanted));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		ck_assert_uint_eq(read.profile.segments.at[i]->number, wanted[i]);
	ck_assert_uint_eq(read.profile.segments.at[1]->rows.frames.at[1].offset, 4242);
	stored_free(&read);

	/* Without the index, everything is read; one more segment says what is missing. */
	read = stored_read_times(file.at, starts[count - 2], 16 * SEC, 17 * SEC);
	ck_assert_uint_eq(read.profile.segments.count, 11);
	stored_free(&read);
	vec_free(&file);
	synthetic_free(&chunks);
}

TEST(a_session_reads_a_pipe_that_gives_a_few_bytes_at_a_time)
{
	struct chunk_list chunks = { 0 };
	struct error err;
	int ends[2];

	synthetic_chunks(&chunks, 11, 2, 3);

	struct profile profile = profile_of(&chunks);
	struct buffer file = stored_write(&chunks);

	ck_assert(!pipe(ends) && file_write_all(ends[1], file.at, 8));

	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", ends[0]);
	struct session *session = session_open(path, &(struct replay_options){ 0 }, &err);

	ck_assert_msg(session, "%s", err.message);
	ck_assert(session_pull(session, &err) && session->state == SESSION_FOLLOWING);
	for (size_t at = 8; at < file.count; at += 7)
		ck_assert(file_write_all(ends[1], file.at + at, MIN(7, file.count - at)) &&
			  session_pull(session, &err));
	close(ends[1]);
	ck_assert_msg(session_wait(session, &err), "%s", err.message);
	synthetic_assert_equal(&profile, &session->profile);
	session_destroy(session);
	profile_deinit(&profile);
	vec_free(&file);
	synthetic_free(&chunks);
}

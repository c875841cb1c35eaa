// SPDX-License-Identifier: GPL-2.0-or-later
/* Segments whose samples are in a file say the same as those in memory. */
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "recording/sample_file.h"
#include "recording/swap.h"
#include "tests/unit/synthetic.h"
#include "tests/unit/unit.h"

/* The file is given, since this machine's temporary folder may be in memory. */
static struct sample_file file_anywhere(void)
{
	return (struct sample_file){ file_open_temporary(), (uint64_t)getpagesize() };
}

TEST(samples_survive_later_chunks_scans_and_swapping)
{
	struct profile plain = { 0 }, moved = { 0 };
	struct sample_file file = file_anywhere();
	struct chunk_list chunks = { 0 };
	struct error err;
	size_t taken = 0;

	synthetic_chunks(&chunks, 1, 4, 300);
	vec_for_each(chunk, &chunks) {
		ck_assert(profile_add(&plain, *chunk, &err) && profile_add(&moved, *chunk, &err));
		vec_for_each(slot, &moved.segments) {
			struct segment *segment = *slot;
			size_t size = segment_size(segment);

			if (segment->mapped_bytes || !segment->rows.samples.count)
				continue;
			ck_assert(sample_file_take(&file, segment));
			ck_assert(segment_size(segment) < size);
			swap_pin(segment);
			swap_unpin(segment);
			taken++;
		}
		synthetic_assert_equal(&plain, &moved);
	}
	/* So some segment got more samples after it was moved. */
	ck_assert(taken > moved.segments.count);
	sample_file_deinit(&file);

	struct swap *swap = swap_create(&err);
	struct segment *first = moved.segments.at[0];

	ck_assert(first->mapped_bytes && swap_out(swap, first, &err));
	swap_in(first);
	ck_assert_uint_eq(first->rows.samples.count, plain.segments.at[0]->rows.samples.count);
	swap_destroy(swap);
	synthetic_free(&chunks);
	profile_deinit(&plain);
	profile_deinit(&moved);
}

TEST(without_a_folder_on_disk_the_samples_stay)
{
	struct segment *segment = segment_create(0);
	struct sample_file file = { 0 };
	struct statfs system;

	vec_push(&segment->rows.samples, (struct sample_row){ .weight = 7 });
	setenv("TMPDIR", "/nowhere", 1);
	ck_assert(!sample_file_take(&file, segment));
	if (!statfs("/dev/shm", &system) && system.f_type == TMPFS_MAGIC) {
		setenv("TMPDIR", "/dev/shm", 1);
		ck_assert(!sample_file_take(&file, segment));
	}
	ck_assert(!segment->mapped_bytes && segment->rows.samples.at[0].weight == 7);
	sample_file_deinit(&file);
	segment_destroy(segment);
}

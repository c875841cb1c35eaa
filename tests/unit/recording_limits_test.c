// SPDX-License-Identifier: GPL-2.0-or-later
/* Recordings from other writers: newer ones, and ones that claim too much. */
#include "profile/builder.h"
#include "recording/codec.h"
#include "stored.h"
#include "unit.h"

/* Adds a chunk whose plain payload is these numbers. */
#define ADD_CHUNK(file, segment, ...)                         \
	add_chunk(file, segment, (uint64_t[]){ __VA_ARGS__ }, \
		  ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void add_chunk(struct buffer *file, uint32_t segment, const uint64_t *numbers, size_t count)
{
	struct codec codec = { 0 };

	for (size_t i = 0; i < count; i++)
		buffer_varint(&codec.plain, numbers[i]);
	codec_pack(&codec, 0);
	stored_add_block(file, BLOCK_CHUNK, segment, codec.packed.at, codec.packed.count);
	codec_deinit(&codec);
}

static void assert_refused(struct buffer *file, const char *words)
{
	struct stored read = stored_read(file->at, file->count);

	ck_assert_msg(!read.ok && strstr(read.err.message, words), "not '%s': %s", words,
		      read.err.message);
	stored_free(&read);
	vec_free(file);
}

TEST(unknown_blocks_tables_and_columns_are_skipped)
{
	struct buffer file = { 0 };

	stored_add_block(&file, 77, 0, "news", 4);
	/* Table 99; two notices with a third column; two samples with only their first. */
	ADD_CHUNK(&file, 0, 0, 9, 99, 0, 1, 2, 0, 5, TABLE_NOTICE, 0, 2, 6, 0, 7, 0, 0, 0, 42,
		  TABLE_SAMPLE, 0, 2, 3, 1, 4, 6);
	stored_add_block(&file, BLOCK_END, 0, &(uint64_t){ 0 }, sizeof(uint64_t));

	struct file_header *header = (struct file_header *)file.at;

	header->minor = 9;
	header->check = format_checksum(header, offsetof(struct file_header, check));

	struct stored read = stored_read(file.at, file.count);

	ck_assert_msg(read.ok && !read.damage, "%s", read.err.message);

	const union tables *rows = &read.profile.segments.at[0]->rows;

	ck_assert(rows->notices.count == 2 && rows->notices.at[1].time == 7);
	ck_assert(rows->samples.count == 2 && rows->samples.at[1].time == 6);
	stored_free(&read);
	vec_free(&file);
}

TEST(a_newer_major_version_is_refused_by_name)
{
	struct file_header header = format_file_header();
	struct buffer file = { 0 };

	header.major = 2;
	header.minor = 3;
	header.check = format_checksum(&header, offsetof(struct file_header, check));
	buffer_add(&file, &header, sizeof(header));
	assert_refused(&file, "version 2.3");
}

TEST(other_files_are_refused)
{
	struct buffer file = { 0 };

	assert_refused(&file, "is empty");
	buffer_printf(&file, "hello\n");
	assert_refused(&file, "neither a recording nor");
	vec_extend(&file, 8 * MIB);
	assert_refused(&file, "neither a recording nor");
}

TEST(claims_of_size_are_refused)
{
	struct buffer file = { 0 };
	/* The header of a zstd frame of 2^40 bytes. */
	const uint8_t frame[] = {
		0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0
	};
	AUTO_FREE void *large = mem_alloc(FORMAT_BLOCK_LIMIT + 1, 1);

	stored_add_block(&file, BLOCK_CHUNK, 0, large, FORMAT_BLOCK_LIMIT + 1);
	file.count = 100;
	assert_refused(&file, "a block claims 16777217 bytes");
	stored_add_block(&file, BLOCK_CHUNK, 0, frame, sizeof(frame));
	assert_refused(&file, "a block claims 1099511627776 bytes");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_SAMPLE, 0, 1ULL << 59, 0);
	assert_refused(&file, "sample rows, past its limit");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_STACK, 1ULL << 32, 1, 0);
	assert_refused(&file, "stack row 4294967296");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_EVENT, 0, 1, 2, 0, EVENTS_MAX);
	assert_refused(&file, "65 event rows");
}

TEST(a_frame_of_zstd_before_its_standard_is_refused)
{
	struct buffer file = { 0 };
	/* Version 0.7, with an empty chunk's two times in a raw block. */
	const uint8_t frame[] = { 0x27, 0xb5, 0x2f, 0xfd, 0x20, 2, 0x40, 0, 2, 0, 0, 0xc0, 0, 0 };

	stored_add_block(&file, BLOCK_CHUNK, 0, frame, sizeof(frame));
	assert_refused(&file, "not one zstd frame");
}

TEST(an_index_that_points_outside_the_file_is_not_used)
{
	struct buffer file = { 0 };
	struct codec codec = { 0 };
	/* One entry: the segment, its times, its samples and its positions. */
	const uint64_t index[] = { 1, 7, 0, 9, 2, 16, GIB };

	ADD_CHUNK(&file, 0, 0, 9, TABLE_SAMPLE, 0, 2, 3, 1, 4, 6);

	uint64_t position = file.count;

	for (size_t i = 0; i < ARRAY_SIZE(index); i++)
		buffer_varint(&codec.plain, index[i]);
	codec_pack(&codec, 0);
	stored_add_block(&file, BLOCK_INDEX, 0, codec.packed.at, codec.packed.count);
	stored_add_block(&file, BLOCK_END, 0, &position, sizeof(position));

	struct stored read = stored_read_times(file.at, file.count, 1, 8);

	ck_assert(read.ok && read.samples == 2 && !read.damage);
	stored_free(&read);
	codec_deinit(&codec);
	vec_free(&file);
}

TEST(small_files_that_would_fill_the_memory_are_refused)
{
	struct buffer file = { 0 };

	for (uint32_t segment = 0; segment < 1000; segment++)
		ADD_CHUNK(&file, segment, 0, 0, TABLE_SAMPLE, 0, 100000, 0);
	assert_refused(&file, "expands past the limit");
	for (uint32_t segment = 0; segment < 1000; segment++)
		ADD_CHUNK(&file, segment, 0, 0, TABLE_STACK, 4000000, 1, 0);
	assert_refused(&file, "definitions in use are missing");
}

TEST(malformed_chunks_are_refused)
{
	struct buffer file = { 0 };

	stored_add_block(&file, BLOCK_CHUNK, 0, "not zstd", 8);
	assert_refused(&file, "not one zstd frame");
	/* A frame of 9 bytes, whose one block has 2. */
	stored_add_block(&file, BLOCK_CHUNK, 0, "\x28\xb5\x2f\xfd\x20\x09\x11\0\0\0\0", 11);
	assert_refused(&file, "does not decompress");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_SAMPLE, 0, 1, 2, 99, 0);
	assert_refused(&file, "time column of the sample table");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_SAMPLE, 0, 1, 50);
	assert_refused(&file, "runs past the end");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_SAMPLE, 0, 5, 2, 1, 1);
	assert_refused(&file, "time column of the sample table");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_TEXT, 1, 1, 3, 0, 256);
	assert_refused(&file, "byte column of the text table");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_SAMPLE, 0, 1, 0, TABLE_SAMPLE, 0, 1, 0);
	assert_refused(&file, "two sample tables");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_STACK, STACK_ROOTS, 1, 2, 0, STACK_ROOTS);
	assert_refused(&file, "impossible parent");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_STACK, 1, 1, 0);
	assert_refused(&file, "stack rows are out of order");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_THREAD, 0, 1, 0);
	assert_refused(&file, "thread rows are out of order");
	ADD_CHUNK(&file, 0, 0, 0, TABLE_TEXT, 1, 1, 2, 0, 'x');
	assert_refused(&file, "a name has no end");
}

/* A recording with one stack, one chain of inlined calls and one name, of these lengths. */
static struct buffer write_lengths(size_t frames, size_t inlines, size_t name)
{
	struct chunk_list chunks = { 0 };
	struct builder builder;
	uint32_t stack = STACK_END_COMPLETE;
	struct location_row location = { 0 };

	builder_init(&builder, 0, 0);
	for (size_t i = 0; i < frames; i++) {
		stack = builder_stack(&builder, stack, 0);
		if (i == frames / 2)
			vec_push(&chunks, builder_take(&builder, 1));
	}
	for (size_t i = 0; i < inlines; i++)
		location.caller = builder_location(&builder, &location);
	memset(tables_extend(&builder.chunk->rows, TABLE_TEXT, name + 1), 'x', name);
	vec_push(&chunks, builder_take(&builder, 2));
	builder_deinit(&builder);

	struct buffer file = stored_write(&chunks);

	synthetic_free(&chunks);
	return file;
}

TEST(depths_and_names_are_read_up_to_their_limits)
{
	struct buffer file = write_lengths(FORMAT_STACK_LIMIT, FORMAT_INLINE_LIMIT, NAME_MAX_BYTES);
	struct stored read = stored_read(file.at, file.count);

	ck_assert_msg(read.ok, "%s", read.err.message);
	stored_free(&read);
	vec_free(&file);
	file = write_lengths(FORMAT_STACK_LIMIT + 1, 1, 1);
	assert_refused(&file, "a stack is deeper than the limit");
	file = write_lengths(1, FORMAT_INLINE_LIMIT + 1, 1);
	assert_refused(&file, "inlined calls nest deeper");
	file = write_lengths(1, 1, NAME_MAX_BYTES + 1);
	assert_refused(&file, "a name has 65536 bytes");
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "stored.h"

#include <sys/mman.h>

#include "base/file.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "unit.h"

char *stored_path(const void *bytes, size_t size, int *fd)
{
	*fd = memfd_create("recording", MFD_CLOEXEC);
	ck_assert(*fd >= 0 && file_write_all(*fd, bytes, size));
	lseek(*fd, 0, SEEK_SET);
	return mem_printf("/proc/self/fd/%d", *fd);
}

struct buffer stored_write(const struct chunk_list *chunks)
{
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *path = stored_path("", 0, &fd);
	struct buffer file = { 0 };
	struct error err;
	struct writer *writer = writer_open(path, &err);

	ck_assert_msg(writer, "%s", err.message);
	vec_for_each(chunk, chunks)
		ck_assert(writer_add(writer, *chunk, &err));
	ck_assert(writer_finish(writer, &err));
	ck_assert(file_read_all(fd, &file, GIB));
	ck_assert_uint_eq(file.count, writer_size(writer));
	writer_close(writer);
	return file;
}

void stored_add_block(struct buffer *file, uint32_t kind, uint32_t segment, const void *payload,
		      size_t size)
{
	struct file_header start = format_file_header();

	if (!file->count)
		buffer_add(file, &start, sizeof(start));

	struct block_header header = {
		.kind = kind, .position = file->count, .segment = segment, .size = (uint32_t)size
	};

	format_seal_block(&header, payload);
	buffer_add(file, &header, sizeof(header));
	buffer_add(file, payload, size);
}

size_t *stored_blocks(const struct buffer *file, size_t *count)
{
	struct cursor in = cursor_over(file->at, file->count);
	VEC(size_t) starts = { 0 };
	struct block_header header;

	cursor_take(&in, sizeof(struct file_header));
	while (format_take_block(&in, &header)) {
		vec_push(&starts, header.position);
		cursor_take(&in, header.size);
	}
	*count = starts.count;
	vec_push(&starts, file->count);
	return starts.at;
}

void stored_sum(struct stored *stored)
{
	vec_for_each(segment, &stored->profile.segments) {
		stored->samples += (*segment)->rows.samples.count;
		vec_for_each(loss, &(*segment)->rows.losses)
			stored->damage += loss->cause == LOSS_DAMAGE ? loss->count : 0;
		stored->notices.count = 0;
		vec_for_each(notice, &(*segment)->rows.notices)
			buffer_printf(&stored->notices, "%s\n",
				      segment_text(*segment, notice->text));
	}
	buffer_text(&stored->notices);
}

struct stored stored_read_times(const void *bytes, size_t size, uint64_t from, uint64_t to)
{
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *path = stored_path(bytes, size, &fd);
	struct stored stored = { 0 };
	enum input_status status;
	struct input input;
	struct chunk *chunk;

	ck_assert(input_open(&input, path, &stored.err));

	struct reader *reader = reader_create(&input);

	if (to)
		reader_narrow(reader, from, to);
	while ((status = reader_next(reader, &chunk, &stored.err)) == INPUT_READY) {
		bool added = !chunk || profile_add(&stored.profile, chunk, &stored.err);

		chunk_release(chunk);
		if (!added)
			break;
	}
	stored.ok = status == INPUT_END;
	stored_sum(&stored);
	reader_destroy(reader);
	input_close(&input);
	return stored;
}

struct stored stored_read(const void *bytes, size_t size)
{
	return stored_read_times(bytes, size, 0, 0);
}

void stored_free(struct stored *stored)
{
	profile_deinit(&stored->profile);
	vec_free(&stored->notices);
}

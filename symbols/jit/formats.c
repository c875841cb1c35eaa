// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/formats.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/text.h"

#define BLOCK (64 * KIB)
/* The most that one call reads, so that an enormous file does not hold up the samples. */
#define READ_MAX (64 * MIB)
#define EH_FRAME_MAX (64 * KIB)
#define DUMP_MAGIC 0x4a695444

enum {
	DUMP_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_UNWINDING_INFO = 4,
	UNWINDING_HEADER_SIZE = 24,
};

/* START SIZE NAME, with the numbers in hex. An unfinished line is read again when it has grown. */
static void read_map_line(struct jit_file *file, char *line, struct jit_table *table, uint64_t time,
			  bool unfinished)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
	struct jit_function function = {
		.start = start, .size = size, .time = time, .unfinished = unfinished
	};

	if (name == size_text || !isblank((unsigned char)*name))
		return;
	if (file->unfinished.generation && file->unfinished.start == start) {
		function.generation = file->unfinished.generation;
		function.time = file->unfinished.time;
	}
	function.name = text_trim(name);

	uint16_t generation = jit_table_add(table, function);

	file->unfinished = (struct jit_function){ .start = start,
						  .time = function.time,
						  .generation = unfinished ? generation : 0 };
}

static uint64_t hash_tail(const struct jit_file *file)
{
	char tail[256];
	size_t size = MIN(sizeof(tail), file->offset);

	return pread(file->fd, tail, size, (off_t)(file->offset - size)) == (ssize_t)size
		       ? XXH3_64bits(tail, size)
		       : 0;
}

/* Lines carry no time, so they are taken to have been written at an even pace. */
void jit_read_map(struct jit_file *file, struct jit_table *table, uint64_t from, uint64_t to)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return;
	/* The JVM writes its map anew each time. */
	if (file->offset && hash_tail(file) != file->tail)
		*file = (struct jit_file){ .fd = file->fd };
	if ((uint64_t)status.st_size == file->seen_size)
		return;

	AUTO_FREE char *block = mem_resize(NULL, BLOCK, 1);
	uint64_t first = file->offset, total = sub_or_zero((uint64_t)status.st_size, first);

	while (file->offset - first < MIN(total, READ_MAX)) {
		ssize_t size = pread(file->fd, block, MIN(BLOCK, first + total - file->offset),
				     (off_t)file->offset);
		char *line = block, *end;

		while (size > 0 && (end = memchr(line, '\n', (size_t)(block + size - line)))) {
			*end++ = '\0';
			file->offset += (uint64_t)(end - line);
			read_map_line(file, line, table,
				      from + mul_div(to - from, file->offset - first, total),
				      false);
			line = end;
		}
		if (line == block && size != BLOCK) {
			block[MAX(size, 0)] = '\0';
			read_map_line(file, block, table, to, true);
			file->seen_size = first + total;
			break;
		}
		if (line == block)
			file->offset += BLOCK;
		file->seen_size = file->offset;
	}
	file->tail = hash_tail(file);
}

/* The .eh_frame in the unwinding record that came last, or NULL. The caller frees it. */
static void *take_eh_frame(struct jit_file *file, uint32_t *size)
{
	uint8_t bytes[RECORD_HEADER_SIZE + UNWINDING_HEADER_SIZE];
	struct cursor header = cursor_over(bytes, sizeof(bytes));
	off_t offset = (off_t)file->unwind_record;

	file->unwind_record = 0;
	if (!offset || pread(file->fd, bytes, sizeof(bytes), offset) != sizeof(bytes))
		return NULL;
	cursor_take(&header, 4); /* kind */

	uint64_t room = sub_or_zero(cursor_u32(&header), sizeof(bytes));

	cursor_take(&header, 8); /* time */

	/* The data ends with an .eh_frame_hdr. */
	uint64_t whole = cursor_u64(&header), wanted = sub_or_zero(whole, cursor_u64(&header));

	if (!wanted || wanted > MIN(room, EH_FRAME_MAX))
		return NULL;

	void *eh_frame = mem_alloc(wanted, 1);

	if (pread(file->fd, eh_frame, wanted, offset + (off_t)sizeof(bytes)) == (ssize_t)wanted)
		*size = (uint32_t)wanted;
	return eh_frame;
}

static void read_code_load(struct jit_file *file, struct cursor body, struct jit_table *table,
			   uint64_t time)
{
	struct jit_function function = { .time = time };
	AUTO_FREE void *eh_frame = take_eh_frame(file, &function.eh_frame_size);

	cursor_take(&body, 16); /* pid, tid, vma */
	function.start = cursor_u64(&body);
	function.size = cursor_u64(&body);
	cursor_take(&body, 8); /* index */
	if (body.failed)
		return;

	AUTO_FREE char *name = mem_strndup((const char *)body.at, body.left);

	function.name = name;
	function.eh_frame = function.eh_frame_size ? eh_frame : NULL;
	jit_table_add(table, function);
}

static void read_code_move(struct cursor body, struct jit_table *table, uint64_t time)
{
	cursor_take(&body, 16); /* pid, tid, vma */

	const struct jit_function *old = jit_table_find(table, cursor_u64(&body), time);

	if (!old)
		return;

	struct jit_function moved = *old;

	moved.start = cursor_u64(&body);
	moved.size = cursor_u64(&body);
	moved.time = time;
	moved.generation = 0;
	if (!body.failed)
		jit_table_add(table, moved);
}

static bool read_dump_header(struct jit_file *file)
{
	uint8_t bytes[DUMP_HEADER_SIZE];
	struct cursor header = cursor_over(bytes, sizeof(bytes));

	if (pread(file->fd, bytes, sizeof(bytes), 0) != sizeof(bytes) ||
	    cursor_u32(&header) != DUMP_MAGIC)
		return false;
	cursor_take(&header, 4); /* version */

	uint32_t size = cursor_u32(&header);

	cursor_take(&header, 20); /* machine, padding, pid, time */
	file->own_clock = cursor_u64(&header) & 1;
	file->offset = MAX(size, DUMP_HEADER_SIZE);
	return true;
}

void jit_read_dump(struct jit_file *file, struct jit_table *table, uint64_t until)
{
	uint8_t bytes[4 * KIB]; /* enough for a name; the code after it is not needed */
	struct stat status;

	if (fstat(file->fd, &status) || (!file->offset && !read_dump_header(file)))
		return;
	for (size_t done = 0; done < 16 * READ_MAX; done += sizeof(bytes)) {
		ssize_t got = pread(file->fd, bytes, sizeof(bytes), (off_t)file->offset);
		struct cursor record = cursor_over(bytes, (size_t)MAX(got, 0));
		uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
		uint64_t time = cursor_u64(&record) - file->clock_offset;

		if (file->own_clock)
			time = 0;
		if (record.failed || size < RECORD_HEADER_SIZE ||
		    file->offset + size > (uint64_t)status.st_size || time > until)
			return;
		record.left = MIN(record.left, size - RECORD_HEADER_SIZE);
		if (kind == CODE_LOAD)
			read_code_load(file, record, table, time);
		else if (kind == CODE_MOVE)
			read_code_move(record, table, time);
		else if (kind == CODE_UNWINDING_INFO)
			file->unwind_record = file->offset;
		file->offset += size;
	}
}

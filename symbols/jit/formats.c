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
#define DUMP_MAGIC 0x4a695444

enum {
	DUMP_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	CODE_LOAD = 0,
	CODE_MOVE = 1,
};

/* START SIZE NAME, with the numbers in hex. */
static void read_map_line(char *line, struct jit_table *table, uint64_t time)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);

	if (name == size_text || !isblank((unsigned char)*name))
		return;
	name = text_trim(name);
	jit_table_add(table, start, size, time, name, strlen(name));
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

	if (fstat(file->fd, &status) || (uint64_t)status.st_size == file->offset)
		return;
	/* The JVM writes its map anew each time. */
	if (file->offset && hash_tail(file) != file->tail)
		file->offset = 0;

	AUTO_FREE char *block = mem_resize(NULL, BLOCK, 1);
	uint64_t first = file->offset, total = sub_or_zero((uint64_t)status.st_size, first);

	while (file->offset - first < MIN(total, READ_MAX)) {
		ssize_t size = pread(file->fd, block, MIN(BLOCK, first + total - file->offset),
				     (off_t)file->offset);
		char *line = block, *end;

		while (size > 0 && (end = memchr(line, '\n', (size_t)(block + size - line)))) {
			*end++ = '\0';
			file->offset += (uint64_t)(end - line);
			read_map_line(line, table,
				      from + mul_div(to - from, file->offset - first, total));
			line = end;
		}
		if (line == block && size != BLOCK)
			break;
		if (line == block)
			file->offset += BLOCK;
	}
	file->tail = hash_tail(file);
}

static void read_dump_record(uint32_t kind, struct cursor body, struct jit_table *table,
			     uint64_t time)
{
	cursor_take(&body, 16); /* pid, tid, vma */

	uint64_t start = cursor_u64(&body), second = cursor_u64(&body), third = cursor_u64(&body);

	if (body.failed)
		return;
	if (kind == CODE_LOAD) {
		jit_table_add(table, start, second, time, (const char *)body.at,
			      strnlen((const char *)body.at, body.left));
		return;
	}

	const struct jit_function *moved = jit_table_find(table, start, time);
	AUTO_FREE char *name = mem_strdup(moved ? moved->name : "");

	jit_table_add(table, second, third, time, name, strlen(name));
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
		if (kind == CODE_LOAD || kind == CODE_MOVE)
			read_dump_record(kind, record, table, time);
		file->offset += size;
	}
}

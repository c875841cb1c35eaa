// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads CPython's code objects: a function's name, file and lines. */
#include "symbols/runtime/python/code.h"

#include <xxhash.h>

#define HEADER_SIZE 256
#define STRING_MAX 4096
#define TABLE_MAX (4 * MIB)
#define FUNCTIONS_MAX (128 * MIB)

struct lines {
	struct python_line *at;
	size_t count, capacity;
};

void python_functions_deinit(struct python_functions *functions)
{
	map_deinit(&functions->by_hash);
	arena_deinit(&functions->arena);
}

static char *put_utf8(char *to, uint32_t point)
{
	/* A file name's bytes that are not UTF-8 are kept as surrogates. */
	if ((point && point < 0x80) || (point >= 0xdc80 && point <= 0xdcff)) {
		*to++ = (char)point;
		return to;
	}
	if (!point || point > 0x10ffff)
		point = 0xfffd;

	unsigned more = 1 + (point >= 0x800) + (point >= 0x10000);

	*to++ = (char)(0xff80 >> more | point >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return to;
}

/* A compact str object as UTF-8, or NULL. The caller frees it. */
static char *read_string(const uint32_t *at, struct memory *memory, uint64_t address)
{
	uint64_t length = memory_u64(memory, address + at[PY_STRING_LENGTH]);
	uint32_t state = memory_u32(memory, address + at[PY_STRING_STATE]);
	size_t width = state >> 2 & 7;
	bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
	uint8_t characters[4 * STRING_MAX];

	length = MIN(length, STRING_MAX);
	address += at[PY_STRING_ASCII_DATA] + (is_ascii ? 0 : at[PY_STRING_WIDE_EXTRA]);
	if (!is_compact || (width != 1 && width != 2 && width != 4) ||
	    !memory_read(memory, address, characters, length * width))
		return NULL;

	struct cursor cursor = cursor_over(characters, length * width);
	char *text = mem_alloc(4 * length + 1, 1);

	for (char *to = text; cursor.left;)
		to = put_utf8(to, (uint32_t)cursor_uint(&cursor, width));
	return text;
}

static void lines_add(struct lines *lines, uint32_t end, uint32_t line)
{
	if (lines->count && lines->at[lines->count - 1].line == line)
		lines->at[lines->count - 1].end = end;
	else
		vec_push(lines, (struct python_line){ end, line });
}

/* Pairs of a length and a change of line, which 3.9 applies after the range and 3.10 before. */
static void lines_from_pairs(struct lines *lines, struct cursor table, uint32_t line, bool after)
{
	uint32_t end = 0;

	while (table.left >= 2) {
		uint8_t length = cursor_u8(&table);
		int change = (cursor_u8(&table) ^ 0x80) - 0x80;
		uint32_t before = line;

		/* In 3.10 this marks code without a line, which is given the last one. */
		if (after || change != -128)
			line += (uint32_t)change;
		end += length;
		if (length)
			lines_add(lines, end, after ? before : line);
	}
	if (after)
		lines_add(lines, UINT32_MAX, line);
}

static uint32_t take_line_change(struct cursor *table)
{
	uint32_t value = 0, byte = 64;

	for (unsigned shift = 0; byte & 64 && shift < 32; shift += 6) {
		byte = cursor_u8(table);
		value |= (byte & 63) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* The location table of 3.11 and later. Only an entry's first byte has its top bit set. */
static void lines_from_locations(struct lines *lines, struct cursor table, uint32_t line)
{
	enum {
		ONE_LINE = 10, /* to 12: the line moves on by 0, 1 or 2 */
		NO_COLUMNS = 13,
		LONG_FORM = 14
	};

	for (uint32_t end = 0; table.left;) {
		unsigned first = cursor_u8(&table), form = first >> 3 & 15;

		if (!(first & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += take_line_change(&table);
		else if (form >= ONE_LINE && form < NO_COLUMNS)
			line += form - ONE_LINE;
		end += 2 * ((first & 7) + 1);
		lines_add(lines, end, line);
	}
}

static bool read_lines(struct lines *lines, const struct python_layout *layout,
		       struct memory *memory, uint64_t address, uint32_t first_line)
{
	uint64_t size = memory_u64(memory, address + layout->at[PY_OBJECT_SIZE]);
	AUTO_FREE void *table = size <= TABLE_MAX ? mem_alloc(size + 1, 1) : NULL;

	if (!table || !memory_read(memory, address + layout->at[PY_BYTES_DATA], table, size))
		return false;
	if (layout->minor >= 11)
		lines_from_locations(lines, cursor_over(table, size), first_line);
	else
		lines_from_pairs(lines, cursor_over(table, size), first_line, layout->minor == 9);
	return true;
}

static const struct python_function *functions_add(struct python_functions *functions,
						   const char *name, const char *file,
						   uint32_t first_line, const struct lines *lines)
{
	size_t size = lines->count * sizeof(*lines->at);
	uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), first_line);

	hash = XXH3_64bits_withSeed(file, strlen(file), hash);
	hash = XXH3_64bits_withSeed(lines->at, size, hash);
	pthread_mutex_lock(&functions->lock);

	struct python_function *function = map_get_pointer(&functions->by_hash, hash);

	if (!function && functions->arena.size < FUNCTIONS_MAX) {
		function = arena_alloc(&functions->arena, sizeof(*function) + size);
		function->name = arena_strdup(&functions->arena, name);
		function->file = arena_strdup(&functions->arena, file);
		function->first_line = first_line;
		function->line_count = (uint32_t)lines->count;
		if (size)
			memcpy(function->lines, lines->at, size);
		map_put_pointer(&functions->by_hash, hash, function);
	}
	pthread_mutex_unlock(&functions->lock);
	return function;
}

static uint64_t header_field(const uint8_t header[HEADER_SIZE], uint32_t offset, size_t size)
{
	struct cursor cursor = cursor_over(header, HEADER_SIZE);

	cursor_take(&cursor, offset);
	return cursor_uint(&cursor, size);
}

bool python_code_read(struct python_code *code, const struct python_binary *binary,
		      struct memory *memory, struct python_functions *functions, uint64_t address)
{
	const uint32_t *at = binary->layout.at;
	uint8_t header[HEADER_SIZE] = { 0 };
	size_t size = MAX(at[PY_CODE_LINES] + (size_t)8, at[PY_CODE_BYTECODE]);

	if (size > HEADER_SIZE || !memory_read(memory, address, header, size) ||
	    header_field(header, at[PY_OBJECT_TYPE], 8) != binary->code_type)
		return false;

	uint64_t name = header_field(header, at[PY_CODE_NAME], 8);
	uint64_t file = header_field(header, at[PY_CODE_FILE], 8);
	uint64_t table = header_field(header, at[PY_CODE_LINES], 8);
	uint32_t first_line = (uint32_t)header_field(header, at[PY_CODE_FIRST_LINE], 4);
	bool is_inline = binary->layout.minor >= 11;
	uint64_t extent =
		header_field(header, at[is_inline ? PY_OBJECT_SIZE : PY_CODE_BYTECODE], 8);
	uint64_t identity =
		map_mix(map_mix(map_mix(name, file), map_mix(table, first_line)), extent);

	if (code->bytecode && code->identity == identity)
		return true;
	*code = (struct python_code){ .identity = identity };

	/* The shim under a class's __init__ has that name as its file too. */
	if (name != file || binary->layout.minor < 13) {
		AUTO_FREE char *name_text = read_string(at, memory, name);
		AUTO_FREE char *file_text = read_string(at, memory, file);
		struct lines lines = { 0 };

		if (name_text && file_text &&
		    read_lines(&lines, &binary->layout, memory, table, first_line))
			code->function =
				functions_add(functions, name_text, file_text, first_line, &lines);
		vec_free(&lines);
		if (!code->function)
			return false;
	}
	code->bytecode = is_inline ? address + at[PY_CODE_BYTECODE] : extent + at[PY_BYTES_DATA];
	code->size = (uint32_t)(is_inline ? 2 * extent
					  : memory_u64(memory, extent + at[PY_OBJECT_SIZE]));
	return true;
}

uint32_t python_function_line(const struct python_function *function, uint32_t offset)
{
	size_t low = 0, high = function->line_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (function->lines[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}

	/* A module's code starts on line 0. */
	uint32_t line = low < function->line_count ? function->lines[low].line : 0;

	return line ? line : function->first_line;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads gHotSpotVMStructs, gHotSpotVMTypes and gHotSpotVMIntConstants from a process. */
#include "symbols/runtime/jvm/vmstructs.h"

#include <stdio.h>

#include "base/cursor.h"

enum {
	ROWS_MAX = 4096,
	ROW_SIZE_MAX = 128,
	NAME_SIZE = 96,
};

static const struct entry {
	size_t member;
	unsigned first, last;
	const char *name;
} entries[] = {
#define X(member, first, last, name) { offsetof(struct vmstructs, member), first, last, name },
	VMSTRUCTS_ENTRIES(X)
#undef X
};

struct reader {
	struct vmstructs *vm;
	struct memory *memory;
	uint64_t (*exported)(const void *context, const char *name);
	const void *context;
	bool found[ARRAY_SIZE(entries)];
};

/* A table's own layout is exported too, in variables such as gHotSpotVMTypeEntrySizeOffset. */
static uint64_t reader_variable(const struct reader *reader, const char *table, const char *part)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, part);
	return memory_u64(reader->memory, reader->exported(reader->context, name));
}

static void reader_set(struct reader *reader, const char *name, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (!strcmp(entries[i].name, name)) {
			memcpy((char *)reader->vm + entries[i].member, &value, sizeof(value));
			reader->found[i] = true;
		}
	}
}

static uint64_t row_value(const uint8_t *row, uint64_t offset, size_t size)
{
	struct cursor cursor = cursor_over(row, ROW_SIZE_MAX);

	cursor_take(&cursor, offset);
	return cursor_uint(&cursor, size);
}

/* Each row has a name and a value. A field's row also has a second name, and may be static. */
static void reader_read_table(struct reader *reader, const char *table, const char *name_column,
			      const char *value_column)
{
	struct memory *memory = reader->memory;
	bool has_fields = !strcmp(table, "Struct");
	uint64_t at = reader_variable(reader, table, "s");
	uint64_t stride = reader_variable(reader, table, "EntryArrayStride");
	uint64_t name_at = reader_variable(reader, table, name_column);
	uint64_t value_at = reader_variable(reader, table, value_column);
	uint64_t field_at = reader_variable(reader, "Struct", "EntryFieldNameOffset");
	uint64_t address_at = reader_variable(reader, "Struct", "EntryAddressOffset");
	uint8_t row[ROW_SIZE_MAX] = { 0 };

	for (size_t i = 0; i < ROWS_MAX && stride <= sizeof(row); i++, at += stride) {
		char name[2 * NAME_SIZE + 2];

		if (!memory_read(memory, at, row, stride) || !row_value(row, name_at, 8))
			break;
		if (!memory_read_string(memory, row_value(row, name_at, 8), name, NAME_SIZE))
			continue;
		if (!has_fields)
			reader_set(reader, name, row_value(row, value_at, 4));
		else if (memory_read_string(memory, row_value(row, field_at, 8),
					    stpcpy(name + strlen(name), "::"), NAME_SIZE))
			reader_set(reader, name,
				   row_value(row, address_at, 8) ?: row_value(row, value_at, 4));
	}
}

void vmstructs_read(struct vmstructs *vm, struct memory *memory,
		    uint64_t (*exported)(const void *context, const char *name),
		    const void *context)
{
	struct reader reader = { vm, memory, exported, context, { false } };

	*vm = (struct vmstructs){ 0 };
	reader_read_table(&reader, "Struct", "EntryTypeNameOffset", "EntryOffsetOffset");
	reader_read_table(&reader, "Type", "EntryTypeNameOffset", "EntrySizeOffset");
	reader_read_table(&reader, "IntConstant", "EntryNameOffset", "EntryValueOffset");
	vm->version = memory_u32(memory, vm->major_version);
	vm->is_known =
		vm->version == 11 || vm->version == 17 || vm->version == 21 || vm->version == 25;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (vm->version < entries[i].first || vm->version > entries[i].last)
			memset((char *)vm + entries[i].member, 0, sizeof(uint64_t));
		else if (!reader.found[i])
			vm->is_known = false;
	}
}

bool vmstructs_flag(const struct vmstructs *vm, struct memory *memory, const char *name)
{
	uint64_t flag = memory_u64(memory, vm->flags), count = memory_u64(memory, vm->flag_count);
	char text[NAME_SIZE];
	uint8_t value = 0;

	for (size_t i = 0; i < MIN(count, ROWS_MAX); i++, flag += vm->flag_sizeof)
		if (memory_read_string(memory, memory_u64(memory, flag + vm->flag_name), text,
				       sizeof(text)) &&
		    !strcmp(text, name))
			return memory_read(memory, memory_u64(memory, flag + vm->flag_value),
					   &value, 1) &&
			       value;
	return false;
}

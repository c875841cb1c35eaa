/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The description of every table, which lets one piece of code check or encode any of them. */
#pragma once

#include <string.h>

#include "profile/rows.h"

/* Recordings store these numbers, and a field's place in its table: add at the end. */
enum table_id {
	TABLE_TEXT,
	TABLE_RUN,
	TABLE_EVENT,
	TABLE_CPU,
	TABLE_COUNTER,
	TABLE_PROCESS,
	TABLE_THREAD,
	TABLE_MODULE,
	TABLE_FUNCTION,
	TABLE_LOCATION,
	TABLE_FRAME,
	TABLE_STACK,
	TABLE_CODE_BYTES,
	TABLE_CODE,
	TABLE_SAMPLE,
	TABLE_USAGE,
	TABLE_CPU_TIME,
	TABLE_TASK_TIME,
	TABLE_COUNT,
	TABLE_VM_EXIT,
	TABLE_LOSS,
	TABLE_SAMPLER,
	TABLE_NOTICE,
	TABLE_SOURCE,
	TABLE_WAKEUP,
	TABLE_MEMORY,
	TABLE_SYSTEM_MEMORY,
	TABLE_PROBE,
	TABLES
};

/* How a chunk's rows join its segment. */
enum table_mode {
	TABLE_NUMBERED, /* they take the indexes from the chunk's `first` on */
	TABLE_KEYED,	/* each goes to the index in its `id` */
	TABLE_LOG,	/* nothing refers to them: they are added at the end */
};

enum table_kind {
	TABLE_DEFINITIONS,
	TABLE_SAMPLES,
	TABLE_READINGS
};

struct field {
	const char *name;
	uint8_t offset, size;
	bool refers, earlier; /* to a row of `target`; to one before this row */
	uint8_t target;
	uint32_t limit; /* if not 0, the value is below this */
};

struct schema {
	const char *name;
	enum table_mode mode;
	enum table_kind kind;
	size_t row_size;
	size_t reserved; /* zeroed rows with which a segment's table starts */
	size_t limit;	 /* the most rows in one segment */
	const struct field *fields;
	size_t field_count;
};

extern const struct schema schemas[TABLES];

static inline uint64_t field_get(const struct field *field, const void *row)
{
	const char *at = (const char *)row + field->offset;

	switch (field->size) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return *(const uint16_t *)at;
	case 4:
		return *(const uint32_t *)at;
	default:
		return *(const uint64_t *)at;
	}
}

static inline void field_set(const struct field *field, void *row, uint64_t value)
{
	char *at = (char *)row + field->offset;

	switch (field->size) {
	case 1:
		*(uint8_t *)at = (uint8_t)value;
		break;
	case 2:
		*(uint16_t *)at = (uint16_t)value;
		break;
	case 4:
		*(uint32_t *)at = (uint32_t)value;
		break;
	default:
		*(uint64_t *)at = value;
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A chunk: rows to add to one segment. Once shared, it does not change. */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"
#include "profile/schema.h"

struct table {
	void *at;
	size_t count, capacity;
};

/* Each table under its own name and type, and all of them by enum table_id. */
union tables {
	struct table by_id[TABLES];
	struct {
		VEC(char) text;
		VEC(struct run_row) run;
		VEC(struct event_row) events;
		VEC(struct cpu_row) cpus;
		VEC(struct counter_row) counters;
		VEC(struct process_row) processes;
		VEC(struct thread_row) threads;
		VEC(struct module_row) modules;
		VEC(struct function_row) functions;
		VEC(struct location_row) locations;
		VEC(struct frame_row) frames;
		VEC(struct stack_row) stacks;
		VEC(uint8_t) code_bytes;
		VEC(struct code_row) code;
		VEC(struct sample_row) samples;
		VEC(struct usage_row) usage;
		VEC(struct cpu_time_row) cpu_times;
		VEC(struct task_time_row) task_times;
		VEC(struct count_row) counts;
		VEC(struct vm_exit_row) vm_exits;
		VEC(struct loss_row) losses;
		VEC(struct sampler_row) samplers;
		VEC(struct notice_row) notices;
		VEC(struct source_row) sources;
		VEC(struct wakeup_row) wakeups;
		VEC(struct memory_row) memory;
		VEC(struct system_memory_row) system_memory;
		VEC(struct probe_row) probes;
	};
};

_Static_assert(offsetof(union tables, probes) == TABLE_PROBE * sizeof(struct table),
	       "the named tables follow enum table_id");

struct chunk {
	atomic_uint holders;
	uint32_t segment;	/* late names go to an earlier segment than the newest */
	uint64_t start, end;	/* the segment's time so far */
	uint32_t first[TABLES]; /* in a TABLE_NUMBERED, the index of this chunk's first row */
	union tables rows;
};

/* With one holder. */
struct chunk *chunk_create(uint32_t segment);
struct chunk *chunk_hold(struct chunk *chunk);
void chunk_release(struct chunk *chunk);

/* Adds `count` zeroed rows, and returns the first. */
void *tables_extend(union tables *tables, enum table_id id, size_t count);
/* The bytes that they have allocated. */
size_t tables_size(const union tables *tables);
void tables_deinit(union tables *tables);

static inline void *tables_row(const union tables *tables, enum table_id id, size_t index)
{
	return (char *)tables->by_id[id].at + index * schemas[id].row_size;
}

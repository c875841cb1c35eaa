/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Profiles written as text, for tests of queries and reports. */
#pragma once

#include "profile/builder.h"
#include "query/scan/budget.h"
#include "report/report.h"

enum {
	SKETCH_CLOCK,	/* "cpu-clock" */
	SKETCH_OFF_CPU, /* "off-cpu" */
	SKETCH_MEMBER,	/* "instructions", read with SKETCH_CLOCK */
	/* With `all_events`. */
	SKETCH_CALLS,
	SKETCH_ALLOC,
	SKETCH_LIVE,
	SKETCH_THREADS = 8,
};

/* Thread N has the tid 100 + N and the name "tN"; odd ones are in process 10, even ones in 20. */
struct sketch {
	struct profile profile;
	struct builder builder;
	struct map modules, frames;
	uint32_t run_flags;
	bool all_events;
	const char *program; /* the path of the default module */
	uint64_t time;
};

/* Set `run_flags`, `all_events` and `program` first, if at all. Ends the segment before. */
void sketch_start_segment(struct sketch *sketch);
/*
 * A stack is "main;work;+helper;libc.so.6!read;[kernel]!sys_read", where + marks an inlined call.
 * A leading "~;" cuts it.
 */
uint32_t sketch_stack(struct sketch *sketch, const char *stack);
/* Adds `count` samples of a millisecond each in thread 1, and moves the time on. */
void sketch_run(struct sketch *sketch, const char *stack, unsigned count);
/* Adds the sample with this stack. */
void sketch_add(struct sketch *sketch, const char *stack, struct sample_row sample);
/* Gives the profile what was added since the last call. */
const struct profile *sketch_flush(struct sketch *sketch);
void sketch_deinit(struct sketch *sketch);

/* A copy whose segments are swapped out, and whose paths are forgotten after each of them. */
struct swapped_sketch {
	struct budget budget;
	struct profile profile;
};

void swapped_sketch_init(struct swapped_sketch *copy, const struct profile *profile);
void swapped_sketch_deinit(struct swapped_sketch *copy);

/* The report in this format and view. The caller frees it. */
char *sketch_report(struct query query, const char *format, const char *view);
/* The row with this name in its COLUMN_NAME, or NULL. */
const struct sheet_row *sketch_row(const struct sheet *sheet, const char *name);
/* Fails the test if there is no such cell. */
struct cell sketch_cell(const struct sheet *sheet, const char *name, const char *column);

#define SKETCH(name, ...)                                            \
	CLEANUP(sketch_deinit) struct sketch name = { __VA_ARGS__ }; \
	sketch_start_segment(&name)

static inline void sketch_destroy_sheet(struct sheet **sheet)
{
	sheet_destroy(*sheet);
}

static inline void sketch_destroy_tree(struct tree **tree)
{
	tree_destroy(*tree);
}

#define AUTO_SHEET CLEANUP(sketch_destroy_sheet) struct sheet *
#define AUTO_TREE CLEANUP(sketch_destroy_tree) struct tree *
#define AUTO_FILTER CLEANUP(filter_deinit) struct filter
#define ASSERT_HOLDS(text, part) \
	ck_assert_msg(strstr(text, part), "no '%s' in:\n%.3000s", part, text)

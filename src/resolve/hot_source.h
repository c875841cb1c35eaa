// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Puts the source lines of hot functions into the recording. The resolve thread counts the samples
 * of each function, and the thread that reads debug info reads the files, as part of a name job.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct debuginfo;
struct hot_source;
struct open_segment;
struct open_segment_module;
struct runtime_place;
struct trace;

struct source_request {
	struct hot_source *source;
	struct open_segment *segment;
	struct open_segment_module *owner;
	uint64_t start, size;		    /* of the function's code */
	uint32_t user;			    /* as in struct module_row */
	const struct runtime_place *places; /* in place of code, for one frame of a runtime */
	size_t place_count;
	uint64_t started; /* as in struct open_segment_module */
};

struct function_heat {
	uint32_t samples, last_sample;
	bool requested;
};

/* One segment's part. Starts as `{ 0 }`. */
struct hot_source {
	VEC(struct function_heat) functions; /* by id */
	uint32_t samples;
	VEC(struct source_request) wanted;
	struct map kept; /* the lines that the segment has */
};

struct source_line;

/* A name job's part. Starts as `{ 0 }`. */
struct source_job {
	VEC(struct source_request) requests;
	VEC(struct source_line) lines;
	struct arena arena;
};

/*
 * Counts a sample of process `pid` for each function on its stack, and notes who runs each module.
 * A function that turns hot is requested and added to the set `requested`, unless that has it
 * already, or is NULL.
 */
void hot_source_count(struct hot_source *source, struct open_segment *segment,
		      const struct trace *trace, uint32_t stack, pid_t pid, struct map *requested);
void hot_source_deinit(struct hot_source *source);

/* Moves the segment's requests into the job. */
void source_job_gather(struct source_job *job, struct hot_source *source);
/* Slow, and touches no segment. */
void source_job_run(struct source_job *job, struct debuginfo *debuginfo);
/* Adds the lines to their segments. */
void source_job_apply(struct source_job *job);
void source_job_deinit(struct source_job *job);

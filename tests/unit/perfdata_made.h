// SPDX-License-Identifier: GPL-2.0-or-later
/* A perf.data put together by hand, for what the perf on a test machine cannot record. */
#pragma once

#include <linux/perf_event.h>

#include "stored.h"

enum {
	MADE_PID = 100,
	MADE_TYPE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		    PERF_SAMPLE_PERIOD,
};

/* The 64-bit words of a record, and how many they are. */
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8
#define MADE_TASK ((uint64_t)MADE_PID << 32 | MADE_PID)

/* Starts as `{ 0 }`. Event N has the id N + 1. */
struct made {
	VEC(struct perf_event_attr) events;
	struct buffer records;
};

/* A cpu-clock event with the fields of MADE_TYPE and `more`. */
struct perf_event_attr *made_event(struct made *made, uint64_t more);
void made_record(struct made *made, uint32_t type, uint16_t misc, const uint64_t *words,
		 size_t count);
/* With the fields of MADE_TYPE; `more` holds the rest. */
void made_sample(struct made *made, unsigned event, uint16_t misc, uint64_t time, uint64_t ip,
		 const uint64_t *more, size_t count);
void made_mmap(struct made *made, uint64_t time, uint64_t start, const char *path);
/* Turns the records so far into compressed ones of that type, `piece` bytes in each. */
void made_compress(struct made *made, uint32_t type, size_t piece);

struct buffer made_as_pipe(const struct made *made);
struct buffer made_as_file(const struct made *made);
void made_free(struct made *made);

/* Reads any bytes through a session. */
struct stored made_read_bytes(const void *bytes, size_t size);
/* Reads both forms, checks that they agree, and frees `made`. */
struct stored made_read(struct made *made);

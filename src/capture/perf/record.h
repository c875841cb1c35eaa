/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's perf records, from a ring or a perf.data, as raw events. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "capture/perf_abi.h"
#include "capture/raw.h"

enum perf_outcome {
	PERF_MALFORMED,
	PERF_IGNORED,
	PERF_EVENT, /* `event` is whole, but for a sample's event number and members */
	PERF_LOST,  /* `lost`, with event.time and event.cpu */
	PERF_THROTTLED,
};

/* It points into the record's bytes: raw_batch_add_copy() makes the event last. */
struct perf_record {
	struct raw_event event;
	uint64_t id;	 /* of the event that wrote it, or 0 */
	uint32_t writer; /* the thread that was running; a record may be about another */
	uint64_t lost;
	struct cursor values; /* a sample's PERF_SAMPLE_READ part, if it has one */
	struct cursor raw;    /* likewise, its PERF_SAMPLE_RAW part */
};

/* `bytes` start with the record's header, and need not be aligned. */
enum perf_outcome perf_record_parse(const struct perf_event_attr *attr, const void *bytes,
				    size_t size, struct perf_record *record);

struct perf_value {
	uint64_t value, id, lost;
};

/* Decodes what read() or PERF_SAMPLE_READ gives. Stores up to `most`, and returns how many. */
size_t perf_values_parse(uint64_t read_format, struct cursor *cursor, struct perf_value *values,
			 size_t most);

/* The last value of each member of the sampled groups. Starts as `{ 0 }`. */
struct perf_deltas {
	struct map threads;
};

/*
 * Fills in the sample's members, in the room that `members` gives. The group's values, after the
 * leader's, belong to the events that follow sample.event.
 */
void perf_deltas_apply(struct perf_deltas *deltas, const struct perf_event_attr *attr,
		       struct perf_record *record, struct raw_member members[EVENTS_MAX]);
void perf_deltas_forget(struct perf_deltas *deltas, uint32_t tid);
void perf_deltas_deinit(struct perf_deltas *deltas);

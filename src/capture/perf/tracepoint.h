// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a tracepoint's records by its own description, which differs between kernels. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "capture/perf_abi.h"

struct trace_field {
	uint32_t offset, size; /* a size of 0 if there is no such field */
};

/*
 * Sets `attr` to sample every hit of "system:name". Returns the text of its `format` file, which
 * the caller frees, or NULL.
 */
char *tracepoint_describe(const char *name, struct perf_event_attr *attr, struct error *err);
struct trace_field tracepoint_field(const char *format, const char *name);
/* `record` is a sample's PERF_SAMPLE_RAW part. 0 if it lacks the field. */
uint64_t tracepoint_value(struct cursor record, struct trace_field field);

// SPDX-License-Identifier: GPL-2.0-or-later
/* A perf.data as raw events: file or pipe form, compressed or not. Steps never wait. */
#pragma once

#include "base/input.h"
#include "capture/raw.h"

struct perfdata_source;

/* Reads the header of an input that is at its start, and that outlives the source. */
struct perfdata_source *perfdata_source_open(struct input *input, bool no_arguments,
					     struct error *err);
void perfdata_source_destroy(struct perfdata_source *source);

/* Before the first fill. A name such as "cpu_atom/cycles/" keeps the core types unmerged. */
void perfdata_source_want_event(struct perfdata_source *source, const char *name);
/* Of the input, and of the other files of its folder. */
uint64_t perfdata_source_bytes_read(const struct perfdata_source *source);

/*
 * Adds events to the batch. A watermark of 0 says that the batch is not whole yet: give it again.
 * With INPUT_END, the watermark is UINT64_MAX.
 */
enum input_status perfdata_source_fill(struct perfdata_source *source, struct raw_batch *batch,
				       struct error *err);

/* These are known once a batch has been whole. */
enum arch perfdata_source_arch(const struct perfdata_source *source);
uint64_t perfdata_source_origin(const struct perfdata_source *source);

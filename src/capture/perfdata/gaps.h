// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts what is skipped, lost or damaged in a perf.data, and reports it at the end. */
#pragma once

#include "capture/perfdata/folder.h"
#include "capture/perfdata/header.h"
#include "capture/raw.h"

/* Starts as `{ 0 }`. */
struct perfdata_gaps {
	uint64_t samples;	       /* that were read */
	uint64_t sample_types;	       /* of those, together */
	uint64_t record_types[2];      /* a bit for each that was passed over */
	uint64_t unplaced;	       /* samples of events past EVENTS_MAX */
	uint64_t malformed, bad_bytes; /* records */
	uint64_t lost, lost_totals;    /* by LOST records, and by perf's totals at the end */
	uint64_t stackless;	       /* samples whose deferred user stack never came */
	bool has_build_ids;
};

void perfdata_gaps_count_sample(struct perfdata_gaps *gaps, const struct perf_event_attr *attr);
void perfdata_gaps_skip(struct perfdata_gaps *gaps, uint32_t record_type);
/* Adds losses and notices for the files of a folder that are missing or damaged. */
void perfdata_gaps_tell_folder(const struct perfdata_folder *folder, struct raw_batch *batch,
			       uint64_t time);
/* Adds the losses and notices. Fails for a damaged file in which no sample is left. */
bool perfdata_gaps_tell(const struct perfdata_gaps *gaps, const struct perfdata_header *header,
			const struct perfdata_stream *stream, struct raw_batch *batch,
			uint64_t time, struct error *err);

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The folders that `perf record --threads` writes: a file `data` with the header, and the records
 * of each ring in data.0, data.1 and so on. This merges them by time.
 */
#pragma once

#include "capture/perfdata/stream.h"

struct perfdata_ring {
	struct input input;
	struct perfdata_stream stream;
	uint64_t latest; /* the greatest time in it so far; UINT64_MAX once it has ended */
};

/* Starts as `{ 0 }`. */
struct perfdata_folder {
	VEC(struct perfdata_ring *) rings;
	struct perfdata_ring *current; /* that gave the last record, or NULL */
	uint64_t others;	       /* the least `latest` of the other rings */
	uint64_t missing;	       /* files whose numbers are skipped */
};

/* The path of the header if `path` is such a folder, or NULL. The caller frees it. */
char *perfdata_folder_header(const char *path);

/* Opens the rings that lie beside the header's file. */
bool perfdata_folder_open(struct perfdata_folder *folder, const struct input *header,
			  struct error *err);
void perfdata_folder_deinit(struct perfdata_folder *folder);

/* The next record of the ring that is furthest behind. Raise `current->latest` to its time. */
enum input_status perfdata_folder_next(struct perfdata_folder *folder,
				       struct perfdata_record *record, struct error *err);
/* No record that is still to come is earlier than this. */
uint64_t perfdata_folder_safe_time(const struct perfdata_folder *folder);
uint64_t perfdata_folder_bytes_read(const struct perfdata_folder *folder);

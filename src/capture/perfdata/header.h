// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a perf.data says of its events and its machine. A file has this around its records, and a
 * pipe has it in records of their own.
 */
#pragma once

#include "base/map.h"
#include "capture/perf_abi.h"
#include "capture/perfdata/stream.h"
#include "profile/rows.h"

struct perfdata_event {
	struct perf_event_attr attr;
	char *name;   /* or NULL */
	bool has_row; /* it has a place among the profile's events, which is `row` */
	uint8_t row;
	bool is_copy, has_copies; /* an event on several core types shares the row of the first */
};

struct perfdata_cpu {
	uint32_t core, socket;
	char type[32]; /* on a hybrid machine */
};

struct perfdata_header {
	VEC(struct perfdata_event) events;
	struct map ids;	      /* the kernel's id of an event, to its index plus 1 */
	struct map id_cpus;   /* the same id, to the CPU that it was opened on plus 1 */
	struct map build_ids; /* the hash of a path, to a struct mapping with only a build id */
	VEC(struct perfdata_cpu) cpus;
	VEC(char *) arguments; /* perf's own */
	char *host, *kernel, *version, *cpu_model;
	enum arch arch;
	uint64_t wall_offset; /* from the samples' clock to the wall clock, or 0 */

	bool is_unfinished; /* perf never wrote the sizes, nor what follows the records */
	bool is_partial;    /* some of what follows the records is not there */
	bool is_part;	    /* the samples are in other files of its folder */
	bool has_changed;   /* for the caller to clear */
};

/* Whether the bytes start as a perf.data of any version or byte order does. */
bool perfdata_header_is_at(struct cursor bytes);
/* Fills in a zeroed header, and sets the stream at the first record. May wait for the input. */
bool perfdata_header_read(struct perfdata_header *header, struct perfdata_stream *stream,
			  struct error *err);
/* Takes in one of perf's own records. */
bool perfdata_header_update(struct perfdata_header *header, const struct perfdata_record *record,
			    struct error *err);
void perfdata_header_deinit(struct perfdata_header *header);

/* The event that wrote one of the kernel's records, or NULL. */
struct perfdata_event *perfdata_header_find_event(const struct perfdata_header *header,
						  const struct perfdata_record *record);

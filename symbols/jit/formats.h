// SPDX-License-Identifier: GPL-2.0-or-later
/* The two files in which runtimes name their code, read as they grow. */
#pragma once

#include "symbols/jit/table.h"

/* Starts with an open `fd`, and zeros. */
struct jit_file {
	int fd;
	uint64_t offset;	/* of what comes next */
	uint64_t tail;		/* a hash of what came last in a map */
	uint64_t clock_offset;	/* what the times of a jitdump are ahead of ours */
	uint64_t unwind_record; /* the offset of the one that belongs to the next code, or 0 */
	uint64_t seen_size;	/* of a map, when it was last read */
	struct jit_function unfinished; /* the time and generation of a map's unterminated line */
	bool own_clock;			/* a jitdump whose times are not ours */
};

/* Reads the new lines of a perf-PID.map, which were written between the two times. */
void jit_read_map(struct jit_file *file, struct jit_table *table, uint64_t from, uint64_t to);
/* Reads the new records of a jitdump, as far as those of time `until`. */
void jit_read_dump(struct jit_file *file, struct jit_table *table, uint64_t until);

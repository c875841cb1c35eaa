/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A file that the user named for output. It appears, or replaces an earlier one, only when it is
 * whole. Pipes, devices and standard output are written as they are.
 */
#pragma once

#include <stdio.h>

#include "base/output_path.h"

/* Starts as `{ 0 }`. */
struct output {
	FILE *file;

	char *name; /* for messages */
	struct output_path found;
	bool is_pending; /* `file` is a temporary one */
};

enum output_flag {
	OUTPUT_REGULAR = 1 << 0, /* refuse a pipe or a device, which could block */
};

/* NULL and "-" are standard output. Call output_close() whatever the result. */
bool output_open(struct output *output, const char *path, unsigned flags, struct error *err);
/*
 * Puts what was written under its name, or fails if any write did. Later writes go straight to
 * that file, and need another commit to be checked.
 */
bool output_commit(struct output *output, struct error *err);
/* Without a commit, an earlier file stays as it was. */
void output_close(struct output *output);

/* A usage error if the output, as for output_open(), is the file `input`, where "-" is stdin. */
bool output_spares(const char *path, const char *input, struct error *err);

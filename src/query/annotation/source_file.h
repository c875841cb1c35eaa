// SPDX-License-Identifier: GPL-2.0-or-later
/* Source files, read from this machine's disk. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct source_rule {
	char *from, *to;
};

/* Where folders of the build lie here. Starts as `{ 0 }`. */
struct source_map {
	VEC(struct source_rule) rules;
};

/* Adds FROM=TO, as a user typed it. Fails with a usage error. */
bool source_map_add(struct source_map *map, const char *rule, struct error *err);
void source_map_deinit(struct source_map *map);

struct source_file {
	char *path;	   /* where it was found, or else first looked for */
	int error;	   /* the errno that kept it from being read, or 0 */
	uint64_t modified; /* in nanoseconds since 1970 */
	struct buffer text;
	VEC(uint32_t) lines; /* offsets into `text` */
};

/* Tries each rule that fits, in order, and then the path itself. `map` may be NULL. */
struct source_file *source_file_open(const struct source_map *map, const char *path);
void source_file_destroy(struct source_file *source);
/* A line, from 1, with spaces for tabs and not yet printable; NULL if there is no such line. */
const char *source_file_line(const struct source_file *source, uint32_t number);

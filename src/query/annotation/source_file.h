// SPDX-License-Identifier: GPL-2.0-or-later
/* One source file: the lines that the recording holds, and otherwise those on this machine's disk.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "profile/profile.h"
#include "query/annotation/source_map.h"
#include "symbols/files/source_text.h"

enum line_origin {
	LINE_MISSING,
	LINE_RECORDED,
	LINE_FROM_DISK,
	LINE_ORIGINS
};

struct source_file {
	char *name; /* as debug information has it */
	char *path; /* where it was found, or else first looked for */
	int error;  /* the errno that kept it from being read, or 0 */
	struct source_text disk;
	struct map recorded; /* line number to text */
	bool recorded_newer; /* than the binary, already when it was recorded */
	bool has_changed;    /* the disk contradicts the recording, and is not used */
	struct arena arena;
};

/*
 * Tries each rule that applies, in order, and then the name itself. `map` may be NULL. Root reads
 * with the rights of `user`.
 */
struct source_file *source_file_open(const struct source_map *map, const char *name, uid_t user);
void source_file_destroy(struct source_file *source);
/* Takes in the lines that the profile has now, for the module with this path and build id. */
void source_file_update(struct source_file *source, const struct profile *profile,
			const char *module, const char *build_id);
/* A line, from 1, as source_text_line() gives it; or NULL. The caller frees it. */
char *source_file_line(const struct source_file *source, uint32_t number, enum line_origin *origin);

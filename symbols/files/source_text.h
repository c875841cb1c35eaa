// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a source file. Debug information can name any path, so root does that as another user. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

#define SOURCE_GAP_MAX 24 /* lines without code that are shown, and kept, between two with some */
#define UID_NOBODY ((uid_t)65534)

/* Starts as `{ 0 }`. */
struct source_text {
	uint64_t modified; /* in nanoseconds since 1970 */
	struct buffer bytes;
	VEC(uint32_t) lines; /* offsets into `bytes` */
};

/*
 * Reads `path` inside the folder `root`, which is -1 for our own root. If we are root, it does so
 * with the rights of `user`; other threads keep theirs. False, with errno, on failure.
 */
bool source_text_read(struct source_text *text, int root, const char *path, uid_t user);
void source_text_deinit(struct source_text *text);
/* A line, from 1, with spaces for tabs and not yet printable; or NULL. The caller frees it. */
char *source_text_line(const struct source_text *text, uint32_t number);

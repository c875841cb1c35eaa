/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whole small files, as in /proc and /sys, and descriptors. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

/* Adds what is left to read. False, with errno, on failure or past `most` bytes (EFBIG). */
bool file_read_all(int fd, struct buffer *into, size_t most);
/* The text of the file whose path the format gives, or NULL with errno. The caller frees it. */
char *file_read_text(const char *path_format, ...) PRINTF(1, 2);
/* The number that such a file starts with, or `otherwise`. */
long long file_read_number(long long otherwise, const char *path_format, ...) PRINTF(2, 3);
/* False, with errno, unless every byte was written. */
bool file_write_all(int fd, const void *bytes, size_t size);
/* The same, but a closed pipe or a limit on file size is only an errno, and raises no signal. */
bool file_write_quietly(int fd, const void *bytes, size_t size);
/* False, with errno, if a write has failed late, as it can over a network. */
bool file_flush(int fd);
/* $TMPDIR, or /tmp. */
const char *file_temporary_folder(void);
/* A new file there that has no name; or -1 with errno. */
int file_open_temporary(void);
/* Whether the path names the file that the descriptor has open. */
bool file_is_open_as(const char *path, int fd);
/* Raises the soft limit on descriptors to the hard one, and returns it. */
size_t file_raise_limit(void);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline void file_close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Closes a descriptor variable when it goes out of scope. */
#define AUTO_CLOSE CLEANUP(file_close_at)

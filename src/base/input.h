/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bytes from a file, a pipe or a file that still grows, read without ever waiting. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum input_status {
	INPUT_READY,
	INPUT_WAIT, /* nothing more yet: see input_wait() */
	INPUT_END,
	INPUT_FAILED,
};

struct input {
	char *name; /* for messages */
	int fd;
	bool is_file;	 /* a regular file, read from its start: it has a size, and can seek */
	bool follow;	 /* the end of the file is INPUT_WAIT while it is_growing */
	uint64_t offset; /* of the next byte */

	struct buffer buffer;
	size_t used; /* bytes at the front of the buffer that were skipped */
};

/* "-" is stdin, which the input reads through a descriptor of its own. */
bool input_open(struct input *input, const char *path, struct error *err);
void input_close(struct input *input);

/* Reads until `size` bytes are at hand. Whatever the result, fewer may be. */
enum input_status input_need(struct input *input, size_t size, struct error *err);
/* Sleeps until more may have come, or `wake` is readable. */
void input_wait(const struct input *input, int wake);

/* Waits until `size` bytes are at hand or the input has ended. */
bool input_await(struct input *input, size_t size, struct error *err);
/* Copies an unread pipe to a temporary file, and goes on with that, so that it can seek. */
bool input_spool(struct input *input, struct error *err);

/* The bytes at hand, until the next input_need() or input_seek(). */
static inline struct cursor input_peek(const struct input *input)
{
	return cursor_over(input->buffer.at + input->used, input->buffer.count - input->used);
}

/* Passes over bytes that are at hand. */
static inline void input_skip(struct input *input, size_t size)
{
	input->used += size;
	input->offset += size;
}

/* These are for an input that is_file. */
uint64_t input_size(const struct input *input);
void input_seek(struct input *input, uint64_t offset);
/* A copy of any part of the file, which the caller frees; NULL if it is not all there. */
void *input_copy(const struct input *input, uint64_t offset, size_t size);
/* Whether the program that writes the file holds a lock on it. */
bool input_is_locked(const struct input *input);

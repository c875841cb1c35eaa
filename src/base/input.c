// SPDX-License-Identifier: GPL-2.0-or-later
/* Buffered reading of a file or a pipe. */
#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define READ_SIZE (256 * KIB)
#define FOLLOW_POLL_MS 50
/* Copies by ssh or scp take no lock, so a file that changed this lately may still grow. */
#define FOLLOW_PATIENCE (3 * SEC)

static bool input_check(struct input *input, struct error *err)
{
	struct stat status;

	if (input->fd < 0 || fstat(input->fd, &status))
		return error_errno(err, "cannot read %s", input->name);
	if (S_ISDIR(status.st_mode))
		return error_set(err, "cannot read %s: it is a folder; name a file", input->name);
	if (isatty(input->fd))
		return error_usage(err, "cannot read %s: it is a terminal; pipe a recording in",
				   input->name);
	input->is_file = S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
	return true;
}

bool input_open(struct input *input, const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");

	*input = (struct input){ .name = mem_strdup(is_stdin ? "standard input" : path) };
	vec_reserve(&input->buffer, READ_SIZE);
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
			     : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input_check(input, err))
		return true;
	input_close(input);
	return false;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	free(input->name);
	vec_free(&input->buffer);
}

bool input_is_locked(const struct input *input)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(input->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool input_is_growing(const struct input *input)
{
	struct stat status;

	if (input_is_locked(input))
		return true;
	if (fstat(input->fd, &status))
		return false;

	uint64_t changed = (uint64_t)status.st_mtim.tv_sec * SEC + (uint64_t)status.st_mtim.tv_nsec;

	return clock_read(CLOCK_REALTIME) - changed < FOLLOW_PATIENCE;
}

static enum input_status input_read(struct input *input, size_t size, struct error *err)
{
	struct buffer *buffer = &input->buffer;
	struct pollfd ready = { .fd = input->fd, .events = POLLIN };

	if (!input->is_file && poll(&ready, 1, 0) <= 0)
		return INPUT_WAIT;
	vec_remove(buffer, 0, input->used);
	input->used = 0;
	vec_reserve(buffer, size + READ_SIZE);

	char *end = buffer->at + buffer->count;
	size_t room = buffer->capacity - buffer->count;
	ssize_t got = input->is_file
			      ? pread(input->fd, end, room, (off_t)(input->offset + buffer->count))
			      : read(input->fd, end, room);

	if (got > 0) {
		buffer->count += (size_t)got;
		return INPUT_READY;
	}
	if (!got)
		return input->is_file && input->follow && input_is_growing(input) ? INPUT_WAIT
										  : INPUT_END;
	if (errno == EINTR || errno == EAGAIN)
		return INPUT_WAIT;
	error_errno(err, "cannot read %s", input->name);
	return INPUT_FAILED;
}

enum input_status input_need(struct input *input, size_t size, struct error *err)
{
	enum input_status status = INPUT_READY;

	while (status == INPUT_READY && input_peek(input).left < size)
		status = input_read(input, size, err);
	return status;
}

void input_wait(const struct input *input, int wake)
{
	struct pollfd fds[] = { { .fd = input->is_file ? -1 : input->fd, .events = POLLIN },
				{ .fd = wake, .events = POLLIN } };

	poll(fds, ARRAY_SIZE(fds), input->is_file ? FOLLOW_POLL_MS : -1);
}

bool input_await(struct input *input, size_t size, struct error *err)
{
	enum input_status status;

	while ((status = input_need(input, size, err)) == INPUT_WAIT)
		input_wait(input, -1);
	return status != INPUT_FAILED;
}

bool input_spool(struct input *input, struct error *err)
{
	AUTO_CLOSE int fd = file_open_temporary();

	for (struct cursor bytes; (bytes = input_peek(input)).left;) {
		if (fd < 0 || !file_write_all(fd, bytes.at, bytes.left))
			return error_errno(err, "no copy of it can be made in %s (TMPDIR)",
					   file_temporary_folder());
		input_skip(input, bytes.left);
		if (!input_await(input, 1, err))
			return false;
	}
	if (dup3(fd, input->fd, O_CLOEXEC) < 0)
		return error_errno(err, "cannot make a descriptor");
	input->is_file = true;
	input_seek(input, 0);
	return true;
}

uint64_t input_size(const struct input *input)
{
	struct stat status;

	return fstat(input->fd, &status) ? 0 : (uint64_t)status.st_size;
}

void input_seek(struct input *input, uint64_t offset)
{
	input->buffer.count = input->used = 0;
	input->offset = offset;
}

void *input_copy(const struct input *input, uint64_t offset, size_t size)
{
	if (size > sub_or_zero(input_size(input), offset))
		return NULL;

	void *bytes = mem_alloc(size + 1, 1);

	if (pread(input->fd, bytes, size, (off_t)offset) == (ssize_t)size)
		return bytes;
	free(bytes);
	return NULL;
}

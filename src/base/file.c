// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads and writes whole files and descriptors. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>

bool file_read_all(int fd, struct buffer *into, size_t most)
{
	while (into->count <= most) {
		vec_reserve(into, into->count + 4 * KIB);

		ssize_t got = read(fd, into->at + into->count, into->capacity - into->count);

		if (got > 0)
			into->count += (size_t)got;
		else if (!got || errno != EINTR)
			return !got;
	}
	errno = EFBIG;
	return false;
}

PRINTF(1, 0) static char *file_read_formatted(const char *path_format, va_list args)
{
	char path[PATH_MAX];
	struct buffer text = { 0 };

	vsnprintf(path, sizeof(path), path_format, args);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && file_read_all(fd, &text, 256 * MIB))
		return buffer_text(&text);
	vec_free(&text);
	return NULL;
}

char *file_read_text(const char *path_format, ...)
{
	va_list args;

	va_start(args, path_format);
	char *text = file_read_formatted(path_format, args);

	va_end(args);
	return text;
}

long long file_read_number(long long otherwise, const char *path_format, ...)
{
	va_list args;
	char *end;

	va_start(args, path_format);
	AUTO_FREE char *text = file_read_formatted(path_format, args);

	va_end(args);
	if (!text)
		return otherwise;

	long long number = strtoll(text, &end, 10);

	return end == text ? otherwise : number;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);

		/* Whoever shares an inherited pipe can make it non-blocking, as ssh does. */
		if (wrote < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (wrote < 0 && errno != EINTR)
			return false;
		done += (size_t)MAX(wrote, 0);
	}
	return true;
}

bool file_write_quietly(int fd, const void *bytes, size_t size)
{
	sigset_t raised, before;

	sigemptyset(&raised);
	sigaddset(&raised, SIGPIPE);
	sigaddset(&raised, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &raised, &before);

	bool ok = file_write_all(fd, bytes, size);
	int cause = errno;

	if (!ok)
		sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return ok;
}

bool file_flush(int fd)
{
	/* Closing any copy of a descriptor sends the writes, without a wait for the disk. */
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 || !close(copy);
}

const char *file_temporary_folder(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/tmp";
}

int file_open_temporary(void)
{
	AUTO_FREE char *path = mem_printf("%s/sampletop-XXXXXX", file_temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

bool file_is_open_as(const char *path, int fd)
{
	struct stat named, opened;

	return !stat(path, &named) && !fstat(fd, &opened) && file_is_same(&named, &opened);
}

size_t file_raise_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
	ATTEMPTS = 64
};

/* Takes over an O_PATH descriptor. Opening a FIFO blocks and opening a device acts on it. */
static int path_reopen_regular(int looked_up)
{
	AUTO_CLOSE int handle = looked_up;
	struct stat status;
	char self[32];

	if (handle < 0 || fstat(handle, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	snprintf(self, sizeof(self), "/proc/self/fd/%d", handle);
	return open(self, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int path_open(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return path_reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

static int path_open_with(int root, const char *path, uint64_t flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	if (root < 0)
		return path_reopen_regular(open(path, (int)how.flags));

	int handle, attempts = ATTEMPTS;

	/* A ".." fails if anything on the machine is renamed or mounted meanwhile. */
	do
		handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (handle < 0 && errno == EAGAIN && --attempts);
	return path_reopen_regular(handle);
}

int path_open_inside(int root, const char *path)
{
	return path_open_with(root, path, 0);
}

int path_open_no_link(int root, const char *path)
{
	return path_open_with(root, path, O_NOFOLLOW);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"

#define PRIVATE (S_IRUSR | S_IWUSR)

/* Readers follow a file while it has this lock. False only if another writer holds it. */
static bool destination_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(fd, F_OFD_SETLK, &lock) || errno != EAGAIN;
}

static bool destination_is_busy(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct flock lock = { .l_type = F_RDLCK };

	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static bool destination_keep_earlier(struct destination *destination, const char *path,
				     struct error *err)
{
	AUTO_FREE char *old = mem_printf("%s.old", path);
	struct stat status;

	if (!lstat(old, &status)) {
		AUTO_FREE char *aside = mem_printf("%s.%d", old, getpid());

		if (S_ISDIR(status.st_mode))
			return error_set(err, "cannot keep %s as %s: that is a folder; move it",
					 path, old);
		if (rename(old, aside))
			return error_errno(err, "cannot replace %s", old);
		destination->displaced = mem_strdup(aside);
	}
	if (rename(path, old)) {
		error_errno(err, "cannot keep the earlier %s as %s", path, old);
		if (destination->displaced)
			rename(destination->displaced, old);
		return false;
	}
	destination->kept = mem_strdup(old);
	return true;
}

static void destination_restore(struct destination *destination)
{
	if (destination->reused && ftruncate(destination->fd, 0))
		return;
	if (destination->created && destination->fd >= 0)
		unlink(destination->created);
	if (destination->kept && !rename(destination->kept, destination->created) &&
	    destination->displaced)
		rename(destination->displaced, destination->kept);
}

static bool destination_open_path(struct destination *destination, const char *path,
				  struct error *err)
{
	struct stat status, link;
	bool exists = !stat(path, &status);

	if (exists && S_ISREG(status.st_mode) && destination_is_busy(path))
		return error_set(err, "cannot write %s: another recording is going there", path);
	destination->reused =
		exists && S_ISREG(status.st_mode) && !status.st_size && status.st_uid == geteuid();
	if (exists && (destination->reused || !S_ISREG(status.st_mode))) {
		destination->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		/* Through a link, it is the file that moves aside, and the link stays. */
		bool is_link = exists && !lstat(path, &link) && S_ISLNK(link.st_mode);

		destination->created = is_link ? realpath(path, NULL) : mem_strdup(path);
		if (!destination->created)
			return error_errno(err, "cannot follow the link %s", path);
		if (exists && !destination_keep_earlier(destination, destination->created, err))
			return false;
		destination->fd = open(destination->created,
				       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);
	}
	if (destination->fd < 0 && errno == EEXIST)
		return error_set(err, "cannot write %s: it is a link that leads nowhere", path);
	return destination->fd >= 0 || error_errno(err, "cannot write %s", path);
}

static bool destination_prepare(struct destination *destination, struct error *err)
{
	struct stat status;

	if (destination->fd < 0 || fstat(destination->fd, &status))
		return error_errno(err, "cannot write %s", destination->name);
	if (isatty(destination->fd))
		return error_set(err, "will not write a recording to a terminal");
	if (!S_ISREG(status.st_mode))
		return true;
	/* A file system without modes refuses this, and the recording is still wanted. */
	fchmod(destination->fd, PRIVATE);
	return destination_lock(destination->fd) ||
	       error_set(err, "cannot write %s: another recording is going there",
			 destination->name);
}

bool destination_open(struct destination *destination, const char *path, struct error *err)
{
	bool is_stdout = !strcmp(path, "-");

	*destination = (struct destination){
		.name = mem_strdup(is_stdout ? "standard output" : path),
		.fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1,
	};
	if ((is_stdout || destination_open_path(destination, path, err)) &&
	    destination_prepare(destination, err))
		return true;
	destination_close(destination);
	if (is_stdout)
		return error_usage(err, "%s; send it to a file or a pipe", err->message);
	return error_set(err, "%s; choose another file with -o", err->message);
}

void destination_commit(struct destination *destination)
{
	if (!destination->committed && destination->displaced)
		unlink(destination->displaced);
	destination->committed = true;
}

bool destination_write(struct destination *destination, const void *bytes, size_t size)
{
	sigset_t raised, before;

	sigemptyset(&raised);
	sigaddset(&raised, SIGPIPE);
	sigaddset(&raised, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &raised, &before);

	bool ok = file_write_all(destination->fd, bytes, size);
	int cause = errno;

	if (!ok)
		sigtimedwait(&raised, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = cause;
	return ok;
}

bool destination_flush(struct destination *destination)
{
	/* Closing any copy of a descriptor sends the writes, without a wait for the disk. */
	int copy = fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);

	return copy < 0 || !close(copy);
}

void destination_close(struct destination *destination)
{
	if (!destination->committed)
		destination_restore(destination);
	free(destination->name);
	free(destination->kept);
	free(destination->created);
	free(destination->displaced);
	if (destination->fd < 0)
		return;
	/* The lock would outlive this descriptor where the shell still holds the file open. */
	fcntl(destination->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	close(destination->fd);
}

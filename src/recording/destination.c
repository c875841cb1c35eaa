// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens and locks the file of a recording, and keeps the earlier one as FILE.old. */
#include "recording/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "recording/writer.h"

#define PRIVATE (S_IRUSR | S_IWUSR)

/* Readers follow a file while it has this lock. False only if another writer holds it. */
static bool destination_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(fd, F_OFD_SETLK, &lock) || errno != EAGAIN;
}

static bool destination_is_busy(const struct output_path *found)
{
	AUTO_CLOSE int fd =
		openat(found->folder, found->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct flock lock = { .l_type = F_RDLCK };

	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

char *destination_old_path(const char *path)
{
	struct stat status;
	AUTO_FREE char *real =
		!lstat(path, &status) && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;

	return mem_printf("%s.old", real ? real : path);
}

static bool destination_rename(const struct destination *destination, const char *from,
			       const char *to)
{
	return !renameat(destination->found.folder, from, destination->found.folder, to);
}

static bool destination_keep_earlier(struct destination *destination, struct error *err)
{
	const struct output_path *found = &destination->found;
	AUTO_FREE char *old = mem_printf("%s.old", found->name);
	AUTO_FREE char *shown = destination_old_path(destination->name);
	struct stat status;

	if (!fstatat(found->folder, old, &status, AT_SYMLINK_NOFOLLOW)) {
		AUTO_FREE char *aside = mem_printf("%s.%d", old, getpid());

		if (S_ISDIR(status.st_mode))
			return error_set(err, "cannot keep %s as %s: that is a folder; move it",
					 destination->name, shown);
		if (!destination_rename(destination, old, aside))
			return error_errno(err, "cannot replace %s", shown);
		destination->displaced = mem_strdup(aside);
	}
	if (!destination_rename(destination, found->name, old)) {
		error_errno(err, "cannot keep the earlier %s as %s", destination->name, shown);
		if (destination->displaced)
			destination_rename(destination, destination->displaced, old);
		return false;
	}
	destination->kept = mem_strdup(shown);
	return true;
}

static void destination_restore(struct destination *destination)
{
	const struct output_path *found = &destination->found;

	if (destination->reused && ftruncate(destination->fd, 0))
		return;
	if (destination->created)
		unlinkat(found->folder, found->name, 0);
	if (!destination->kept)
		return;

	AUTO_FREE char *old = mem_printf("%s.old", found->name);

	if (destination_rename(destination, old, found->name) && destination->displaced)
		destination_rename(destination, destination->displaced, old);
}

/* Nobody asked for a pipe of this name, so it must be the user's own, and be read already. */
static bool destination_open_default_pipe(struct destination *destination, struct error *err)
{
	if (destination->found.status.st_uid == geteuid())
		destination->fd = output_path_open(&destination->found, O_NONBLOCK);
	return destination->fd >= 0 ||
	       error_set(err, "cannot write %s: it is a pipe that you are not reading",
			 DEFAULT_FILE);
}

static bool destination_open_path(struct destination *destination, const char *path,
				  struct error *err)
{
	struct output_path *found = &destination->found;
	const struct stat *status = &found->status;

	if (!output_path_find(found, path, err))
		return false;

	bool is_file = found->exists && S_ISREG(status->st_mode);

	if (!found->exists && found->is_link)
		return error_set(err, "cannot write %s: it is a link that leads nowhere", path);
	if (found->exists && S_ISFIFO(status->st_mode) && !strcmp(path, DEFAULT_FILE))
		return destination_open_default_pipe(destination, err);
	if (is_file && destination_is_busy(found))
		return error_set(err, "cannot write %s: another recording is going there", path);
	destination->reused =
		is_file && !status->st_size && status->st_uid == geteuid() && status->st_nlink == 1;
	if (found->exists && (destination->reused || found->is_descriptor || !is_file)) {
		destination->fd = output_path_open(found, O_APPEND);
	} else {
		/* Through a link, it is the file that moves aside, and the link stays. */
		if (found->exists && !destination_keep_earlier(destination, err))
			return false;
		destination->fd = openat(found->folder, found->name,
					 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);
		destination->created = destination->fd >= 0;
	}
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
		unlinkat(destination->found.folder, destination->displaced, 0);
	destination->committed = true;
}

void destination_close(struct destination *destination)
{
	if (!destination->committed)
		destination_restore(destination);
	free(destination->name);
	free(destination->kept);
	output_path_deinit(&destination->found);
	free(destination->displaced);
	if (destination->fd < 0)
		return;
	/* The lock would outlive this descriptor where the shell still holds the file open. */
	fcntl(destination->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	close(destination->fd);
}

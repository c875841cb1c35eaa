// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes to a file with no name, which a signal cannot leave behind, and then copies that over. */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "base/file.h"

static bool output_is_stdout(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool output_fail(const struct output *output, struct error *err)
{
	return error_errno(err, "cannot write %s", output->name);
}

/* Takes over the descriptor, which may be -1. */
static bool output_use(struct output *output, int fd, struct error *err)
{
	output->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->file)
		return true;
	output_fail(output, err);
	file_close_at(&fd);
	return false;
}

static int output_open_temporary(const struct output_path *found)
{
	if (faccessat(found->folder, found->exists ? found->name : ".", W_OK, AT_EACCESS))
		return -1;

	int fd = openat(found->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);

	return fd >= 0 ? fd : file_open_temporary();
}

bool output_open(struct output *output, const char *path, unsigned flags, struct error *err)
{
	const struct output_path *found = &output->found;

	*output = (struct output){ .name = mem_strdup(output_is_stdout(path) ? "standard output"
									     : path) };
	if (output_is_stdout(path))
		return (output->file = stdout);
	if (!output_path_find(&output->found, path, err))
		return false;
	output->is_pending =
		!found->is_descriptor && (!found->exists || S_ISREG(found->status.st_mode));
	if (!output->is_pending && flags & OUTPUT_REGULAR)
		return error_set(err, "cannot write %s: it is not a regular file", path);
	/* What the shell opened, such as a log, is not ours to empty or replace. */
	if (file_is_open_as(path, STDOUT_FILENO) || file_is_open_as(path, STDERR_FILENO)) {
		output->is_pending = false;
		return (output->file = file_is_open_as(path, STDOUT_FILENO) ? stdout : stderr);
	}
	return output_use(output,
			  output->is_pending	 ? output_open_temporary(found)
			  : found->is_descriptor ? output_path_open(found, O_TRUNC)
						 : output_path_open(found, 0),
			  err);
}

static bool output_copy(int to, int from, off_t size)
{
	for (off_t done = 0; done < size;)
		if (sendfile(to, from, &done, (size_t)(size - done)) <= 0 && errno != EINTR)
			return false;
	return file_flush(to);
}

/* A new file with the earlier one's owner and mode, renamed over it. Returns its descriptor. */
static int output_replace(const struct output_path *found, int from, off_t size)
{
	AUTO_FREE char *part = mem_printf(".sampletop-%d.part", getpid());
	const struct stat *old = &found->status;
	int fd = openat(found->folder, part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			found->exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);

	if (fd < 0)
		return -1;
	/* Only root can give a file away. A group that cannot be kept passes no rights to ours. */
	if (found->exists) {
		bool same_group = !fchown(fd, old->st_uid, old->st_gid) ||
				  !fchown(fd, (uid_t)-1, old->st_gid);

		fchmod(fd, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
	}
	if (output_copy(fd, from, size) &&
	    !renameat(found->folder, part, found->folder, found->name))
		return fd;

	int cause = errno;

	unlinkat(found->folder, part, 0);
	close(fd);
	errno = cause;
	return -1;
}

/* For a file that is mounted, or in a folder that is not ours. The room is reserved first. */
static int output_overwrite(const struct output_path *found, int from, off_t size)
{
	int fd = output_path_open(found, 0);

	if (fd >= 0 &&
	    ((size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP) ||
	     !output_copy(fd, from, size) || ftruncate(fd, size)))
		file_close_at(&fd);
	return fd;
}

bool output_commit(struct output *output, struct error *err)
{
	if (fflush(output->file) || ferror(output->file))
		return output_fail(output, err);
	if (!output->is_pending)
		return file_flush(fileno(output->file)) || output_fail(output, err);

	int from = fileno(output->file);
	off_t size = lseek(from, 0, SEEK_CUR);
	AUTO_CLOSE int fd = output_replace(&output->found, from, size);

	if (fd < 0 && output->found.exists &&
	    (errno == EACCES || errno == EPERM || errno == EBUSY || errno == EROFS))
		fd = output_overwrite(&output->found, from, size);
	if (fd < 0 || dup3(fd, from, O_CLOEXEC) < 0)
		return output_fail(output, err);
	output->is_pending = false;
	return true;
}

void output_close(struct output *output)
{
	if (output->file && output->file != stdout && output->file != stderr)
		fclose(output->file);
	output_path_deinit(&output->found);
	free(output->name);
	*output = (struct output){ 0 };
}

bool output_spares(const char *path, const char *input, struct error *err)
{
	struct stat written, read;

	if ((output_is_stdout(path) ? fstat(STDOUT_FILENO, &written) : stat(path, &written)) ||
	    (strcmp(input, "-") ? stat(input, &read) : fstat(STDIN_FILENO, &read)) ||
	    !S_ISREG(read.st_mode) || !file_is_same(&written, &read))
		return true;
	return error_usage(err, "writing %s would overwrite %s; choose another name",
			   output_is_stdout(path) ? "standard output" : path,
			   strcmp(input, "-") ? input : "standard input");
}

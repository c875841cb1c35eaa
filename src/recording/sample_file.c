// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/sample_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/file.h"

/* Or -1. */
static int open_on_disk(void)
{
	const char *folder = getenv("TMPDIR");
	int fd = open(folder && *folder ? folder : "/var/tmp",
		      O_RDWR | O_TMPFILE | O_EXCL | O_CLOEXEC, 0600);
	struct statfs system;

	if (fstatfs(fd, &system) || system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC)
		file_close_at(&fd);
	return fd;
}

void sample_file_deinit(struct sample_file *file)
{
	if (file->size)
		close(file->fd);
}

bool sample_file_take(struct sample_file *file, struct segment *segment)
{
	size_t count = segment->rows.samples.count, size = count * sizeof(struct sample_row);
	int fd = file->size ? file->fd : open_on_disk();
	void *mapped = MAP_FAILED;

	if (lseek(fd, (off_t)file->size, SEEK_SET) >= 0 &&
	    file_write_quietly(fd, segment->rows.samples.at, size))
		mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)file->size);
	if (mapped == MAP_FAILED) {
		if (!file->size)
			file_close_at(&fd);
		return false;
	}
	file->fd = fd;
	file->size += roundup(size, (size_t)getpagesize());
	free(segment->rows.samples.at);
	segment->rows.samples.at = mapped;
	segment->rows.samples.capacity = count;
	segment->mapped_bytes = size;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/locate.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/files/debugfile.h"
#include "symbols/elf/image.h"
#include "symbols/files/path.h"

enum {
	DESCRIPTORS_SEARCHED = 1024
};

static bool has_build_id(int fd, const struct mapping *mapping)
{
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct layout layout;

	image_read_layout(elf, &layout);
	vec_free(&layout.segments);
	/* Older perf.data files pad a short id with zeros. */
	return layout.build_id_size && layout.build_id_size <= mapping->build_id_size &&
	       !memcmp(layout.build_id, mapping->build_id,
		       MIN(mapping->build_id_size, BUILD_ID_MAX));
}

/* A file that is built again often gets its old inode. A date in the future proves nothing. */
static bool was_written_after(const struct stat *status, uint64_t time)
{
	uint64_t written =
		(uint64_t)status->st_mtim.tv_sec * SEC + (uint64_t)status->st_mtim.tv_nsec;
	uint64_t today = clock_read(CLOCK_REALTIME);

	return time && written <= today && today - written + MSEC < sub_or_zero(clock_now(), time);
}

bool locate_matches(int fd, const struct mapped_file *mapped)
{
	const struct mapping *mapping = mapped->mapping;
	struct stat status;

	if (mapping->build_id_size)
		return has_build_id(fd, mapping);
	/* btrfs and overlayfs tell stat() another device, and overlayfs other high bits. */
	return !fstat(fd, &status) &&
	       (!mapping->inode || (uint32_t)status.st_ino == (uint32_t)mapping->inode) &&
	       !was_written_after(&status, mapped->time);
}

struct search {
	const struct mapped_file *mapped;
	int fd, why;
};

/* Takes over `fd`. */
static bool search_try(struct search *search, int fd)
{
	if (fd >= 0 && locate_matches(fd, search->mapped)) {
		search->fd = fd;
		return true;
	}
	file_close_at(&fd);
	return false;
}

static bool search_try_path(struct search *search, int root)
{
	if (search->mapped->path[0] != '/')
		return false;

	int fd = path_open_inside(root, search->mapped->path);

	if (search->why == ENOENT)
		search->why = fd < 0 ? errno : ESTALE;
	return search_try(search, fd);
}

/* map_files is for root only, but a memfd or a deleted file is often still open. */
static bool search_try_descriptors(struct search *search)
{
	AUTO_FREE char *path = mem_printf("/proc/%u/fd", search->mapped->tid);
	DIR *folder = opendir(path);
	const struct dirent *entry;
	char target[PATH_MAX];

	if (!folder)
		return false;
	for (int i = 0; i < DESCRIPTORS_SEARCHED && search->fd < 0 && (entry = readdir(folder));
	     i++) {
		ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);

		target[MAX(size, 0)] = '\0';
		if (text_starts_with(target, search->mapped->path))
			search_try(search, path_open("%s/%s", path, entry->d_name));
	}
	closedir(folder);
	return search->fd >= 0;
}

static bool search_try_process(struct search *search)
{
	const struct mapping *mapping = search->mapped->mapping;
	uint32_t tid = search->mapped->tid;

	return tid && (mapping->inode || mapping->build_id_size) &&
	       (search_try(search, path_open("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
					     mapping->start, mapping->start + mapping->length)) ||
		search_try(search, path_open("/proc/%u/exe", tid)) ||
		search_try_descriptors(search));
}

int locate_in_perf_cache(const char *build_id, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (!*build_id || (!folder && !home))
		return -1;
	return path_open("%s%s/.build-id/%.2s/%s/%s", folder ? folder : home,
			 folder ? "" : "/.debug", build_id, build_id + 2, name);
}

static bool search_try_perf_cache(struct search *search)
{
	const struct mapping *mapping = search->mapped->mapping;
	AUTO_FREE char *id =
		debugfile_format_id(mapping->build_id, MIN(mapping->build_id_size, BUILD_ID_MAX));

	bool is_vdso = search->mapped->path[0] == '[';

	return !search->mapped->tid &&
	       search_try(search, locate_in_perf_cache(id, is_vdso ? "vdso" : "elf"));
}

int locate_file(const struct mapped_file *mapped)
{
	struct search search = { mapped, -1, ENOENT };

	/* /proc/PID/maps gives a chroot's paths as we see them, and events as the process does. */
	if (!search_try_path(&search, root_fd(mapped->root)) && !search_try_process(&search) &&
	    !(mapped->root && search_try_path(&search, -1)) && !search_try_perf_cache(&search))
		errno = search.why;
	return search.fd;
}

int locate_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 &&
	    !file_write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)))
		file_close_at(&fd);
	return fd;
}

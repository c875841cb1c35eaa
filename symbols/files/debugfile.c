// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/debugfile.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/file.h"
#include "symbols/elf/image.h"
#include "symbols/files/path.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* What tells the right file: its build id, or where that is "", its checksum. */
struct identity {
	const char *build_id;
	uint32_t checksum;
};

static int open_regular(const struct debugfile_origin *origin, const char *path)
{
	return path_open_inside(origin->root, path);
}

/* `name` as a path inside the root. */
static char *beside(const char *name, const struct debugfile_origin *origin)
{
	const char *slash = strrchr(origin->path, '/');
	int folder = slash && name[0] != '/' ? slash + 1 - origin->path : 0;

	return mem_printf("%.*s%s", folder, origin->path, name);
}

int debugfile_open(const char *name, const struct debugfile_origin *origin)
{
	AUTO_FREE char *path = beside(name, origin);

	return open_regular(origin, path);
}

char *debugfile_format_id(const void *bytes, size_t size)
{
	char *hex = mem_alloc(size + 1, 2);

	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return hex;
}

static char *read_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return debugfile_format_id(bytes, size > 0 && size <= 64 ? size : 0);
}

static uint32_t read_checksum(int fd)
{
	unsigned char block[32 * KIB];
	uint32_t checksum = 0;
	ssize_t size;

	for (off_t at = 0;
	     at < (off_t)(8 * GIB) && (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		checksum = crc32(checksum, block, size);
	return checksum;
}

static bool matches(int fd, const struct identity *wanted)
{
	AUTO_IMAGE Elf *elf = image_open(fd);
	AUTO_FREE char *id = read_id(elf);

	if (!elf)
		return false;
	return *wanted->build_id ? !strcmp(id, wanted->build_id)
				 : read_checksum(fd) == wanted->checksum;
}

/* Takes over `candidate`. */
static int try_file(const struct debugfile_origin *origin, char *candidate,
		    const struct identity *wanted, char **path)
{
	int fd = open_regular(origin, candidate);

	if (fd >= 0 && !matches(fd, wanted))
		file_close_at(&fd);
	if (fd >= 0 && path)
		*path = candidate;
	else
		free(candidate);
	return fd;
}

static char *path_of_id(const char *build_id)
{
	return mem_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

int debugfile_find_by_id(const char *build_id, const char *name,
			 const struct debugfile_origin *origin, char **path)
{
	const struct identity wanted = { .build_id = build_id };

	if (strlen(build_id) < 4)
		return -1;

	int fd = try_file(origin, path_of_id(build_id), &wanted, path);

	if (fd < 0 && origin->root >= 0)
		fd = try_file(&(struct debugfile_origin){ .root = -1 }, path_of_id(build_id),
			      &wanted, path);
	if (fd < 0 && name)
		fd = try_file(origin, beside(name, origin), &wanted, path);
	return fd;
}

static int find_by_link(const char *link, const struct identity *wanted,
			const struct debugfile_origin *origin, char **path)
{
	AUTO_FREE char *folder = beside("", origin);
	const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *candidate =
			mem_printf("%s%s%s%s", places[i].before, folder, places[i].after, link);

		/* The debug file often has the binary's own name, and so its build id. */
		if (!strcmp(candidate, origin->path)) {
			free(candidate);
			continue;
		}

		int fd = try_file(origin, candidate, wanted, path);

		if (fd >= 0)
			return fd;
	}
	return -1;
}

int debugfile_find(Elf *binary, const struct debugfile_origin *origin, char **path)
{
	AUTO_FREE char *build_id = read_id(binary);
	struct identity wanted = { .build_id = build_id };
	int fd = debugfile_find_by_id(build_id, NULL, origin, path);
	const char *link = fd < 0 ? dwelf_elf_gnu_debuglink(binary, &wanted.checksum) : NULL;

	return link && !strchr(link, '/') ? find_by_link(link, &wanted, origin, path) : fd;
}

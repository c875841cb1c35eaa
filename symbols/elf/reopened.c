// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/reopened.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/module_file.h"

enum {
	/* Long enough for a download that is already in the client's cache. */
	DOWNLOAD_POLLS = 30,
	DOWNLOAD_POLL_MICROSECONDS = 10000
};

struct reopened {
	struct symbols *symbols;
	struct space *space;
	struct module *module;
	struct debuginfo *debuginfo;
	struct got got;
	struct stat status;
	unsigned polls;
};

static void parse_build_id(struct mapping *mapping, const char *hex)
{
	for (; hex[0] && hex[1] && mapping->build_id_size < BUILD_ID_MAX; hex += 2)
		mapping->build_id[mapping->build_id_size++] =
			strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
}

struct reopened *reopened_open(const char *path, const char *build_id, enum arch arch)
{
	struct reopened *file = mem_new(struct reopened);
	struct mapping mapping = { .start = GIB, .length = GIB, .path = path };

	parse_build_id(&mapping, build_id);
	file->symbols = symbols_create(&(struct symbols_options){ .arch = arch, .offline = true });
	file->space = space_create(file->symbols, 0, NULL);
	file->debuginfo = debuginfo_create();
	space_map(file->space, &mapping, 0, 0);
	file->module = space_frame(file->space, mapping.start, 0).module;

	AUTO_CLOSE int fd = module_file_open(file->module);
	AUTO_IMAGE Elf *elf = image_open(fd);

	got_read(&file->got, elf);
	if (!fstat(fd, &file->status))
		return file;
	reopened_destroy(file);
	return NULL;
}

void reopened_destroy(struct reopened *file)
{
	if (!file)
		return;
	got_deinit(&file->got);
	debuginfo_destroy(file->debuginfo);
	space_destroy(file->space);
	symbols_destroy(file->symbols);
	free(file);
}

uint64_t reopened_time(const struct reopened *file)
{
	return file->status.st_mtim.tv_sec * SEC + file->status.st_mtim.tv_nsec;
}

struct got_target reopened_slot(const struct reopened *file, uint64_t address)
{
	return got_find(&file->got, address);
}

struct symbol reopened_symbol(struct reopened *file, uint64_t address)
{
	return module_symbol(file->module, address);
}

size_t reopened_read_code(struct reopened *file, uint64_t address, void *bytes, size_t size)
{
	return debuginfo_read_code(file->debuginfo, file->module, address, bytes, size);
}

void reopened_find_places(struct reopened *file, const uint64_t *addresses, size_t count,
			  debuginfo_found *found, void *context)
{
	while (debuginfo_lookup(file->debuginfo, file->module, addresses, count, found, context)
			       .flags &
		       MODULE_DOWNLOADING &&
	       file->polls++ < DOWNLOAD_POLLS)
		usleep(DOWNLOAD_POLL_MICROSECONDS);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* The file is a header, and then the arrays of the symbol table as they are in memory. */
#include "symbols/kernel/cache.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/version.h"
#include "symbols/kernel/kallsyms.h"

#define FILE_NAME "kallsyms"

enum {
	FORMAT = 1, /* raise it with any change to the arrays, or to how names are chosen */
	KEY_BYTES = 2048,
};

enum part {
	PART_ENTRIES,
	PART_NAMES,
	PART_SHARED_NAMES,
	PART_PARTS,
	PARTS
};

struct header {
	uint64_t checksum; /* of all that follows, seeded with the key */
	uint64_t text, stext, etext;
	uint64_t sizes[PARTS];
};

static bool shows_an_address(char *text)
{
	struct kallsyms_line parsed;

	for (char *line; (line = strsep(&text, "\n"));)
		if (kallsyms_parse(line, &parsed))
			return true;
	return false;
}

/* The first lines cost little to print. */
uint64_t kernel_cache_key(int kallsyms)
{
	AUTO_FREE char *boot = file_read_text("/proc/sys/kernel/random/boot_id");
	char lines[KEY_BYTES + 1] = { 0 };
	struct statfs system;

	if (!boot || fstatfs(kallsyms, &system) || system.f_type != PROC_SUPER_MAGIC ||
	    pread(kallsyms, lines, KEY_BYTES, 0) != KEY_BYTES)
		return 0;

	uint64_t key = XXH3_64bits_withSeed(sampletop_version, strlen(sampletop_version), FORMAT);

	key = XXH3_64bits_withSeed(boot, strlen(boot), key);
	key = XXH3_64bits_withSeed(lines, KEY_BYTES, key);
	return shows_an_address(lines) ? key | 1 : 0;
}

static bool is_ours(int fd, struct stat *status, mode_t forbidden)
{
	return !fstat(fd, status) && status->st_uid == geteuid() && !(status->st_mode & forbidden);
}

/* Takes over `parent`. Under sudo, HOME may be another user's, and nothing is made there. */
static int folder_enter(int parent, const char *name, bool create)
{
	AUTO_CLOSE int from = parent;
	struct stat status;

	if (!is_ours(from, &status, 0))
		return -1;
	if (create)
		mkdirat(from, name, 0700);
	return openat(from, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* $XDG_CACHE_HOME/sampletop or ~/.cache/sampletop, if it is the user's; or -1. */
static int cache_folder(bool create)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	struct stat status;
	int fd = -1;

	if (cache && *cache == '/')
		fd = open(cache, O_PATH | O_DIRECTORY | O_CLOEXEC);
	else if (home && *home == '/')
		fd = folder_enter(open(home, O_PATH | O_DIRECTORY | O_CLOEXEC), ".cache", create);
	fd = folder_enter(fd, "sampletop", create);
	if (!is_ours(fd, &status, 0))
		file_close_at(&fd);
	return fd;
}

static uint64_t cache_checksum(const struct header *header, void *const parts[PARTS], uint64_t key)
{
	uint64_t sum = XXH3_64bits_withSeed(&header->text, sizeof(*header) - sizeof(uint64_t), key);

	for (enum part part = 0; part < PARTS; part++)
		sum = XXH3_64bits_withSeed(parts[part], header->sizes[part], sum);
	return sum;
}

static struct map map_adopt(struct map_slot *slots, size_t size)
{
	struct map stored = { slots, 0, size / sizeof(*slots) }, map = { 0 };

	map_for_each(slot, &stored)
		map_put(&map, slot->key, slot->value);
	free(slots);
	return map;
}

static bool cache_read(int fd, uint64_t left, struct header *header, void *parts[PARTS])
{
	if (read(fd, header, sizeof(*header)) != sizeof(*header))
		return false;
	for (enum part part = 0; part < PARTS; part++) {
		uint64_t size = header->sizes[part];

		if (size > left)
			return false;
		left -= size;
		parts[part] = mem_resize(NULL, size, 1);
		if (read(fd, parts[part], size) != (ssize_t)size)
			return false;
	}
	return true;
}

bool kernel_cache_load(struct kernel_image *image, uint64_t key)
{
	AUTO_CLOSE int folder = key ? cache_folder(false) : -1;
	AUTO_CLOSE int fd =
		openat(folder, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct symtab *names = &image->names;
	void *parts[PARTS] = { 0 };
	struct header header;
	struct stat status;

	if (!is_ours(fd, &status, 077) || !S_ISREG(status.st_mode) ||
	    !cache_read(fd, (uint64_t)status.st_size, &header, parts) ||
	    header.checksum != cache_checksum(&header, parts, key)) {
		for (enum part part = 0; part < PARTS; part++)
			free(parts[part]);
		return false;
	}
	*image = (struct kernel_image){ .text = header.text,
					.stext = header.stext,
					.etext = header.etext };
	names->entries.at = parts[PART_ENTRIES];
	names->entries.count = names->entries.capacity =
		header.sizes[PART_ENTRIES] / sizeof(*names->entries.at);
	names->names.at = parts[PART_NAMES];
	names->names.count = names->names.capacity = header.sizes[PART_NAMES];
	names->shared_names = map_adopt(parts[PART_SHARED_NAMES], header.sizes[PART_SHARED_NAMES]);
	names->parts = map_adopt(parts[PART_PARTS], header.sizes[PART_PARTS]);
	names->was_sorted = true;
	return true;
}

/* The file gets its name only once it is whole, so a run that is killed leaves nothing behind. */
void kernel_cache_save(const struct kernel_image *image, uint64_t key)
{
	const struct symtab *names = &image->names;
	void *const parts[PARTS] = { names->entries.at, names->names.at, names->shared_names.slots,
				     names->parts.slots };
	struct header header = {
		.text = image->text,
		.stext = image->stext,
		.etext = image->etext,
		.sizes = { names->entries.count * sizeof(*names->entries.at), names->names.count,
			   names->shared_names.capacity * sizeof(struct map_slot),
			   names->parts.capacity * sizeof(struct map_slot) },
	};
	AUTO_CLOSE int folder = key ? cache_folder(true) : -1;
	AUTO_CLOSE int fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	header.checksum = cache_checksum(&header, parts, key);

	AUTO_FREE char *link = mem_printf("/proc/self/fd/%d", fd);
	bool ok = file_write_quietly(fd, &header, sizeof(header));

	for (enum part part = 0; ok && part < PARTS; part++)
		ok = file_write_quietly(fd, parts[part], header.sizes[part]);
	if (!ok)
		return;
	unlinkat(folder, FILE_NAME, 0);
	linkat(AT_FDCWD, link, folder, FILE_NAME, AT_SYMLINK_FOLLOW);
}

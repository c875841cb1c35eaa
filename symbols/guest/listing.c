// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a file of --guest-symbols. */
#include "symbols/guest/listing.h"

#include <fcntl.h>

#include "base/file.h"
#include "symbols/elf/image_names.h"
#include "symbols/kernel/kallsyms.h"

#define GUEST_FILE_MAX (256 * MIB)

static bool read_listing(int fd, const char *path, struct symtab *table, struct error *err)
{
	struct buffer text = { 0 };
	bool whole = file_read_all(fd, &text, GUEST_FILE_MAX) ||
		     error_errno(err, "cannot read guest symbols from %s", path);
	char *rest = whole ? buffer_text(&text) : NULL;
	bool is_hidden = rest && strstr(rest, "00000000 T ");
	struct kallsyms_line line;

	for (char *next; (next = strsep(&rest, "\r\n"));)
		if (kallsyms_parse(next, &line))
			kallsyms_add(table, &line, KERNEL_FUNCTION_MAX);
	vec_free(&text);
	if (whole && is_hidden && !table->entries.count)
		return error_set(err,
				 "the guest symbols in %s have no addresses; copy /proc/kallsyms "
				 "as root in the guest",
				 path);
	return whole;
}

bool guest_listing_read(const char *path, struct guest_names *names, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot read guest symbols from %s", path);

	AUTO_IMAGE Elf *elf = image_open(fd);

	if (elf)
		image_names_add(elf, &names->table);
	else if (!read_listing(fd, path, &names->table, err))
		return false;
	if (!names->table.entries.count)
		return error_set(err,
				 "%s has no guest symbols; give a copy of the guest's "
				 "/proc/kallsyms, its System.map, or an unstripped vmlinux",
				 path);
	guest_names_finish(names);
	return true;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/stack_pages.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "symbols/files/path.h"

#define PAGE (4 * KIB)
#define COPY_MAX (64 * KIB)

/* The end of the private, writable memory that holds the address and maps no file; or 0. */
static uint64_t anonymous_end(uint32_t pid, uint64_t address)
{
	AUTO_FREE char *maps = file_read_text("/proc/%u/maps", pid);

	/* start-end permissions offset device inode path */
	for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);

		if (address >= start && address < end)
			return !strncmp(line, " rw", 3) && strstr(line, "p 00000000 00:00 0 ") ? end
											       : 0;
	}
	return 0;
}

void stack_pages_fill(struct stack_pages *pages, uint32_t pid, uint64_t end, uint64_t time)
{
	uint64_t key = map_mix(pid, end);
	size_t slot = key % ARRAY_SIZE(pages->tried);

	if (end % PAGE || (pages->tried[slot].key == key && time < pages->tried[slot].time + SEC))
		return;
	pages->tried[slot].key = key;
	pages->tried[slot].time = time;

	/* What lies above the stack may be a file or a device, and reading that has effects. */
	uint64_t limit = anonymous_end(pid, end - 1);
	AUTO_CLOSE int memory = limit > end ? path_open("/proc/%u/mem", pid) : -1;
	char byte;

	for (uint64_t at = end;
	     at < MIN(limit, end + COPY_MAX) && pread(memory, &byte, 1, (off_t)at) == 1;)
		at += PAGE;
}

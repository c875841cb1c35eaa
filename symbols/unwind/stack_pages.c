// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/stack_pages.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "symbols/files/path.h"

#define PAGE (4 * KIB)
#define COPY_MAX (64 * KIB)

void stack_pages_fill(struct stack_pages *pages, uint32_t pid, uint64_t end, uint64_t time)
{
	uint64_t key = map_mix(pid, end);
	size_t slot = key % ARRAY_SIZE(pages->tried);

	if (end % PAGE || (pages->tried[slot].key == key && time < pages->tried[slot].time + SEC))
		return;
	pages->tried[slot].key = key;
	pages->tried[slot].time = time;

	AUTO_CLOSE int memory = path_open("/proc/%u/mem", pid);
	char byte;

	for (uint64_t at = end; at < end + COPY_MAX && pread(memory, &byte, 1, (off_t)at) == 1;)
		at += PAGE;
}

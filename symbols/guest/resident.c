// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks /proc/PID/pagemap before each read. */
#include "symbols/guest/resident.h"

#include <fcntl.h>

#include "base/file.h"

#define PAGEMAP_PRESENT ((uint64_t)1 << 63)
#define PAGEMAP_SWAPPED ((uint64_t)1 << 62)

/* The pagemap's entries for `count` pages. */
struct window {
	uint64_t first, count;
	uint64_t entries[GUEST_CHUNK_PAGES];
};

/* Loads the window from the page on, but not past `last`, unless it has that page already. */
static uint64_t pagemap_entry(struct resident_memory *resident, struct window *window,
			      uint64_t page, uint64_t last)
{
	if (page - window->first >= window->count) {
		size_t wanted = MIN(sub_or_zero(last, page) + 1, GUEST_CHUNK_PAGES);
		ssize_t got =
			pread(resident->pagemap, window->entries, wanted * 8, (off_t)(page * 8));

		resident->has_ended = !got;
		window->first = page;
		window->count = got > 0 ? (size_t)got / 8 : 0;
	}
	return window->count ? window->entries[page - window->first] : 0;
}

static bool is_touched(struct resident_memory *resident, struct window *window,
		       const struct memory_range *range, uint64_t last)
{
	for (uint64_t page = range->address / GUEST_PAGE;
	     page <= (range->address + range->size - 1) / GUEST_PAGE; page++)
		if (!(pagemap_entry(resident, window, page, last) &
		      (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)))
			return false;
	return true;
}

static size_t resident_memory_read(struct memory *memory, const struct memory_range *ranges,
				   size_t count)
{
	struct resident_memory *resident = CONTAINER_OF(memory, struct resident_memory, memory);
	struct window window;
	size_t touched = 0;

	if (!count)
		return 0;

	uint64_t last = (ranges[count - 1].address + ranges[count - 1].size - 1) / GUEST_PAGE;

	window.first = window.count = 0;
	while (touched < count && is_touched(resident, &window, &ranges[touched], last))
		touched++;
	return resident->process.memory.read(&resident->process.memory, ranges, touched);
}

bool resident_memory_init(struct resident_memory *resident, uint32_t pid)
{
	AUTO_FREE char *path = mem_printf("/proc/%u/pagemap", pid);

	*resident = (struct resident_memory){ .memory.read = resident_memory_read };
	process_memory_init(&resident->process, pid);
	resident->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	return resident->pagemap >= 0;
}

void resident_memory_deinit(struct resident_memory *resident)
{
	file_close_at(&resident->pagemap);
}

size_t resident_memory_list(struct resident_memory *resident, uint64_t start, uint64_t end,
			    uint64_t pages[GUEST_CHUNK_PAGES])
{
	struct window window;
	size_t count = 0;

	window.first = window.count = 0;
	for (uint64_t page = start; page < end && count < GUEST_CHUNK_PAGES; page += GUEST_PAGE) {
		if (pagemap_entry(resident, &window, page / GUEST_PAGE, (end - 1) / GUEST_PAGE) &
		    PAGEMAP_PRESENT)
			pages[count++] = page;
		if (!window.count)
			break;
	}
	return count;
}

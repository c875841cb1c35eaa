// SPDX-License-Identifier: GPL-2.0-or-later
/* A cache of a process's pages, for one reading of a thread's frames. */
#include "symbols/runtime/python/pages.h"

void python_pages_deinit(struct python_pages *pages)
{
	vec_free(&pages->all);
}

void python_pages_begin(struct python_pages *pages, const struct python_page_list *list)
{
	struct memory_range ranges[PYTHON_PAGES_MAX];

	vec_reserve(&pages->all, list->count);
	for (size_t i = 0; i < list->count; i++) {
		pages->all.at[i].address = list->at[i];
		pages->all.at[i].used = false;
		ranges[i] =
			(struct memory_range){ list->at[i], pages->all.at[i].bytes, PYTHON_PAGE };
	}
	pages->all.count =
		list->count ? pages->memory->read(pages->memory, ranges, list->count) : 0;
	pages->last = 0;
	pages->failed = false;
}

static struct python_page *python_pages_find(struct python_pages *pages, uint64_t address)
{
	for (size_t i = 0; i < pages->all.count; i++) {
		size_t index = (pages->last + i) % pages->all.count;

		if (pages->all.at[index].address == address) {
			pages->last = index;
			return &pages->all.at[index];
		}
	}

	/* When the cache is full, the last place takes all further pages. */
	size_t index = MIN(pages->all.count, PYTHON_PAGES_MAX - 1);

	vec_reserve(&pages->all, index + 1);
	pages->all.count = index;
	if (!memory_read(pages->memory, address, pages->all.at[index].bytes, PYTHON_PAGE))
		return NULL;
	pages->all.at[index].address = address;
	pages->all.count++;
	pages->last = index;
	return &pages->all.at[index];
}

uint64_t python_pages_read(struct python_pages *pages, uint64_t address, size_t size)
{
	uint64_t offset = address % PYTHON_PAGE, value = 0;

	if (pages->copy) {
		pages->failed |= !python_copy_read(pages->copy, address, &value, size);
		return value;
	}

	struct python_page *page =
		offset + size <= PYTHON_PAGE ? python_pages_find(pages, address - offset) : NULL;

	if (!page) {
		pages->failed = true;
		return 0;
	}
	page->used = true;
	memcpy(&value, page->bytes + offset, size);
	return value;
}

void python_pages_list_used(const struct python_pages *pages, struct python_page_list *list)
{
	list->count = 0;
	vec_for_each(page, &pages->all)
		if (page->used)
			list->at[list->count++] = page->address;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Anonymous, writable mappings, unless they are the allocator's own. */
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/next.h"
#include "preload/sampler.h"

/*
 * mremap() must know what it moves. So the set of blocks also has each mapping that is not counted,
 * under an address that no block has.
 */
static const void *uncounted_key(const void *address)
{
	return (const char *)address + 1;
}

static size_t whole_pages(size_t size)
{
	size_t page = getauxval(AT_PAGESZ);

	return roundup(size, page);
}

static void mapping_add(void *address, size_t size, bool is_counted, const void *caller)
{
	if (next_is_allocator(caller))
		return;
	if (!is_counted) {
		blocks_add(uncounted_key(address));
		return;
	}
	blocks_remove(uncounted_key(address));
	size = whole_pages(size);
	sampler_report(PRELOAD_MAP, address, size, sampler_draw_mapping(size), caller);
}

static void *mapping_create(void *wanted, size_t size, int protection, int flags, int fd,
			    off_t offset, const void *caller)
{
	if (!next_is_ready())
		return MAP_FAILED;

	uint64_t time = flags & MAP_FIXED && !next_is_allocator(caller) ? sampler_begin_unmap() : 0;
	void *address = next.mmap(wanted, size, protection, flags, fd, offset);

	if (address == MAP_FAILED)
		return address;
	sampler_end_free(PRELOAD_UNMAP, address, whole_pages(size), time);
	mapping_add(address, size, flags & MAP_ANONYMOUS && protection & PROT_WRITE, caller);
	return address;
}

EXPORT void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mapping_create(wanted, size, protection, flags, fd, offset, CALLER);
}

EXPORT void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mapping_create(wanted, size, protection, flags, fd, offset, CALLER);
}

EXPORT int munmap(void *address, size_t size)
{
	if (!next_is_ready())
		return -1;

	uint64_t time = next_is_allocator(CALLER) ? 0 : sampler_begin_unmap();
	bool was_uncounted = blocks_remove(uncounted_key(address));
	int failed = next.munmap(address, size);

	if (!failed)
		sampler_end_free(PRELOAD_UNMAP, address, whole_pages(size), time);
	else if (was_uncounted)
		blocks_add(uncounted_key(address));
	return failed;
}

/* As with realloc(), the old mapping is freed, and all of the new one is allocated. */
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list args;

	if (!next_is_ready())
		return MAP_FAILED;
	va_start(args, flags);

	void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(args, void *) : NULL;

	va_end(args);

	bool was_uncounted = blocks_remove(uncounted_key(old));
	uint64_t time = next_is_allocator(CALLER) ? 0 : sampler_begin_unmap();
	void *address = next.mremap(old, old_size, size, flags, wanted);
	/* With an old size of 0 it maps the same shared memory again. */
	bool old_stays = address == MAP_FAILED || flags & MREMAP_DONTUNMAP || !old_size;

	if (!old_stays)
		sampler_end_free(PRELOAD_UNMAP, old, whole_pages(old_size), time);
	else if (was_uncounted)
		blocks_add(uncounted_key(old));
	if (address == MAP_FAILED)
		return address;
	if (flags & MREMAP_FIXED)
		sampler_end_free(PRELOAD_UNMAP, address, whole_pages(size), time);
	mapping_add(address, size, old_size && !was_uncounted, CALLER);
	return address;
}

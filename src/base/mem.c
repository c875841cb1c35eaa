// SPDX-License-Identifier: GPL-2.0-or-later
/* Checked allocation, and the limits on memory. */
#include "base/mem.h"

#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/error.h"

#define HUGE_PAGE (2 * MIB)

static void *mem_check(void *memory)
{
	if (!memory)
		error_exit(
			"out of memory; lower --memory, or read a part of a recording with --time FROM,TO");
	return memory;
}

void *mem_alloc(size_t count, size_t size)
{
	return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

/* All its pages, since realloc() could not move a mapping that the advice had split. */
void mem_prefer_huge_pages(void *block)
{
	size_t size = malloc_usable_size(block), before = (uintptr_t)block % (size_t)getpagesize();

	if (size >= HUGE_PAGE)
		madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}

void *mem_alloc_dense(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || !bytes || bytes % HUGE_PAGE)
		return mem_alloc(count, size);

	void *memory = mem_check(aligned_alloc(HUGE_PAGE, bytes));

	mem_prefer_huge_pages(memory);
	return memset(memory, 0, bytes);
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return mem_check(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *bytes, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_strdup(const char *text)
{
	return mem_check(strdup(text));
}

char *mem_strndup(const char *text, size_t most)
{
	return mem_check(strndup(text, most));
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	return mem_check(length < 0 ? NULL : text);
}

/* The least memory.max of this process's cgroup and those above it. */
static uint64_t mem_cgroup_limit(void)
{
	AUTO_FREE char *groups = file_read_text("/proc/self/cgroup");
	char *path = groups ? strstr(groups, "0::/") : NULL;
	long long least = LLONG_MAX;

	if (!path)
		return (uint64_t)least;
	path += strlen("0::");
	for (char *end = strchrnul(path, '\n'); end; end = strrchr(path, '/')) {
		*end = '\0';
		least = MIN(least, file_read_number(least, "/sys/fs/cgroup%s/memory.max", path));
	}
	return (uint64_t)least;
}

size_t mem_available(void)
{
	uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	uint64_t mapped =
		(uint64_t)file_read_number(0, "/proc/self/statm") * (uint64_t)getpagesize();
	struct rlimit space = { RLIM_INFINITY, 0 }, data = space;

	getrlimit(RLIMIT_AS, &space);
	getrlimit(RLIMIT_DATA, &data);

	uint64_t allowed = MIN(sub_or_zero(space.rlim_cur, mapped), data.rlim_cur);
	uint64_t present = MIN(installed, mem_cgroup_limit());

	return MIN(allowed, present);
}

void mem_stay_compact(void)
{
	mallopt(M_MMAP_THRESHOLD, MIB);
	mallopt(M_TRIM_THRESHOLD, 8 * MIB);
	mallopt(M_ARENA_MAX, 1);
}

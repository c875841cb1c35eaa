// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the functions that the program would have called without this library. */
#include "preload/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>

#include "preload/sampler.h"

static void *malloc_first(size_t size)
{
	return next_find_all() ? next.malloc(size) : NULL;
}

static void free_first(void *block)
{
	if (next_find_all())
		next.free(block);
}

struct next next = { .malloc = malloc_first, .free = free_first };

struct module_search {
	const void *address;
	struct code_range found;
};

static int module_search_visit(struct dl_phdr_info *module, size_t size, void *data)
{
	struct module_search *search = data;
	uintptr_t start = UINTPTR_MAX, end = 0;

	(void)size;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &module->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD)
			continue;
		start = MIN(start, module->dlpi_addr + segment->p_vaddr);
		end = MAX(end, module->dlpi_addr + segment->p_vaddr + segment->p_memsz);
	}
	if ((uintptr_t)search->address < start || (uintptr_t)search->address >= end)
		return 0;
	search->found = (struct code_range){ start, end - start };
	return 1;
}

struct code_range next_module_of(const void *address)
{
	struct module_search search = { .address = address };

	dl_iterate_phdr(module_search_visit, &search);
	return search.found;
}

#define FIND(name) (next.name = dlsym(RTLD_NEXT, #name))

/* The first call comes before there is a second thread, since starting one allocates. */
bool next_find_all(void)
{
	static bool is_searching;

	if (next.is_ready || is_searching)
		return next.is_ready;
	is_searching = true;

	uint64_t left = sampler_pause();
	int number = errno;

	FIND(mmap);
	FIND(munmap);
	FIND(mremap);
	FIND(free);
	FIND(malloc);
	FIND(calloc);
	FIND(realloc);
	FIND(posix_memalign);
	FIND(aligned_alloc);
	FIND(memalign);
	FIND(valloc);
	/* From here on a look-up may fail, which allocates a message. */
	next.is_ready = true;
	FIND(pvalloc);
	next.loader = next_module_of((const void *)getauxval(AT_BASE));
	next.allocator = next_module_of(next.malloc);

	struct code_range libc = next_module_of(dlsym(RTLD_NEXT, "getauxval"));

	if (code_range_has(libc, next.malloc))
		next.allocator = (struct code_range){ 0 };
	if (!code_range_has(libc, FIND(clock_gettime)))
		next.clock_gettime = NULL;
	new_find_operators();
	errno = number;
	sampler_resume(left);
	return true;
}

void *next_find_from(const void *caller, const char *name)
{
	uint64_t left = sampler_pause();
	int number = errno;
	Dl_info module;
	void *handle =
		dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *function = handle ? dlsym(handle, name) : NULL;

	if (function && code_range_has(next_module_of(&next), function))
		function = NULL;
	/* This handle is never closed, so that the function stays. */
	if (function && dladdr(function, &module))
		dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (handle)
		dlclose(handle);
	dlerror();
	errno = number;
	sampler_resume(left);
	return function;
}

/* gcc's AddressSanitizer ends a program in which any library is loaded before its own. */
EXPORT const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * jemalloc's and tcmalloc's own functions. Programs mix them with the standard ones, as when they
 * give a block from malloc() to sdallocx().
 *
 * Their library may be loaded late, so they are looked up at the first call. Code that tests for
 * one with a weak reference finds it here even without that library, and gets the standard
 * function.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/next.h"
#include "preload/sampler.h"

EXPORT void *mallocx(size_t size, int flags);
EXPORT void *rallocx(void *old, size_t size, int flags);
EXPORT void dallocx(void *block, int flags);
EXPORT void sdallocx(void *block, size_t size, int flags);
EXPORT void *tc_malloc(size_t size);
EXPORT void *tc_calloc(size_t count, size_t size);
EXPORT void *tc_realloc(void *old, size_t size);
EXPORT void *tc_memalign(size_t alignment, size_t size);
EXPORT void tc_free(void *block);
EXPORT void tc_free_sized(void *block, size_t size);

enum {
	MALLOCX_LOG_ALIGNMENT = 0x3f,
	MALLOCX_ZERO = 0x40,
};

static struct {
	atomic_bool is_sought;
	__typeof__(mallocx) *mallocx;
	__typeof__(rallocx) *rallocx;
	__typeof__(dallocx) *dallocx;
	__typeof__(sdallocx) *sdallocx;
} jemalloc;

static struct {
	atomic_bool is_sought;
	__typeof__(tc_malloc) *tc_malloc;
	__typeof__(tc_calloc) *tc_calloc;
	__typeof__(tc_realloc) *tc_realloc;
	__typeof__(tc_memalign) *tc_memalign;
	__typeof__(tc_free) *tc_free;
	__typeof__(tc_free_sized) *tc_free_sized;
} tcmalloc;

static void *extension_find(const void *caller, const char *name)
{
	uint64_t left = sampler_pause();
	void *function = dlsym(RTLD_NEXT, name) ?: next_find_from(caller, name);

	if (function && next_is_ready() && !next_is_allocator(function))
		next.late_allocator = next_module_of(function);
	sampler_resume(left);
	return function;
}

#define FIND(library, name) ((library).name = extension_find(caller, #name))

static bool jemalloc_is_loaded(const void *caller)
{
	if (UNLIKELY(!jemalloc.is_sought) && FIND(jemalloc, mallocx)) {
		FIND(jemalloc, rallocx);
		FIND(jemalloc, dallocx);
		FIND(jemalloc, sdallocx);
	}
	if (UNLIKELY(!jemalloc.is_sought))
		jemalloc.is_sought = true;
	return jemalloc.sdallocx;
}

static bool tcmalloc_is_loaded(const void *caller)
{
	if (UNLIKELY(!tcmalloc.is_sought) && FIND(tcmalloc, tc_malloc)) {
		FIND(tcmalloc, tc_calloc);
		FIND(tcmalloc, tc_realloc);
		FIND(tcmalloc, tc_memalign);
		FIND(tcmalloc, tc_free_sized);
		FIND(tcmalloc, tc_free);
	}
	if (UNLIKELY(!tcmalloc.is_sought))
		tcmalloc.is_sought = true;
	return tcmalloc.tc_free;
}

/* Without jemalloc: a block as the flags describe it, which starts as a copy of `old`. */
static void *mallocx_imitate(void *old, size_t size, int flags)
{
	char *block = memalign((size_t)1 << (flags & MALLOCX_LOG_ALIGNMENT), size);
	size_t kept = block ? MIN(malloc_usable_size(old), size) : 0;

	for (size_t i = 0; block && i < (flags & MALLOCX_ZERO ? size : kept); i++)
		block[i] = i < kept ? ((const char *)old)[i] : '\0';
	if (block)
		free(old);
	return block;
}

void *mallocx(size_t size, int flags)
{
	return jemalloc_is_loaded(CALLER) ? SAMPLER_COUNTED(jemalloc.mallocx(size, flags), size)
					  : mallocx_imitate(NULL, size, flags);
}

void *rallocx(void *old, size_t size, int flags)
{
	return jemalloc_is_loaded(CALLER)
		       ? SAMPLER_REALLOCATED(jemalloc.rallocx(old, size, flags), old, size)
		       : mallocx_imitate(old, size, flags);
}

void dallocx(void *block, int flags)
{
	sampler_free(block);
	if (jemalloc_is_loaded(CALLER))
		jemalloc.dallocx(block, flags);
	else
		free(block);
}

void sdallocx(void *block, size_t size, int flags)
{
	sampler_free(block);
	if (jemalloc_is_loaded(CALLER))
		jemalloc.sdallocx(block, size, flags);
	else
		free(block);
}

void *tc_malloc(size_t size)
{
	return tcmalloc_is_loaded(CALLER) ? SAMPLER_COUNTED(tcmalloc.tc_malloc(size), size)
					  : malloc(size);
}

void *tc_calloc(size_t count, size_t size)
{
	return tcmalloc_is_loaded(CALLER)
		       ? SAMPLER_COUNTED(tcmalloc.tc_calloc(count, size), count * size)
		       : calloc(count, size);
}

void *tc_realloc(void *old, size_t size)
{
	return tcmalloc_is_loaded(CALLER)
		       ? SAMPLER_REALLOCATED(tcmalloc.tc_realloc(old, size), old, size)
		       : realloc(old, size);
}

void *tc_memalign(size_t alignment, size_t size)
{
	return tcmalloc_is_loaded(CALLER)
		       ? SAMPLER_COUNTED(tcmalloc.tc_memalign(alignment, size), size)
		       : memalign(alignment, size);
}

void tc_free(void *block)
{
	sampler_free(block);
	if (tcmalloc_is_loaded(CALLER))
		tcmalloc.tc_free(block);
	else
		free(block);
}

void tc_free_sized(void *block, size_t size)
{
	sampler_free(block);
	if (tcmalloc_is_loaded(CALLER) && tcmalloc.tc_free_sized)
		tcmalloc.tc_free_sized(block, size);
	else
		tc_free(block);
}

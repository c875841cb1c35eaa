// SPDX-License-Identifier: GPL-2.0-or-later
/* The C library's allocation functions, which Rust's default allocator calls too. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/next.h"
#include "preload/sampler.h"

/* C23's. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

static SLOW_PATH void *malloc_sampled(size_t size, const void *caller)
{
	uint64_t left = sampler_pause_at(size);

	return sampler_count(left, next.malloc(size), size, caller);
}

EXPORT void *malloc(size_t size)
{
	return sampler_skips(size) ? next.malloc(size) : malloc_sampled(size, CALLER);
}

static SLOW_PATH void free_sampled(void *block)
{
	sampler_free(block);
	next.free(block);
}

EXPORT void free(void *block)
{
	if (UNLIKELY(blocks_may_have(block)))
		free_sampled(block);
	else
		next.free(block);
}

EXPORT void free_sized(void *block, size_t size)
{
	(void)size;
	free(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment;
	free_sized(block, size);
}

/* If the product overflows, the call fails and nothing is reported. */
EXPORT void *calloc(size_t count, size_t size)
{
	return next_is_ready() ? SAMPLER_COUNTED(next.calloc(count, size), count * size) : NULL;
}

EXPORT void *realloc(void *old, size_t size)
{
	return next_is_ready() ? SAMPLER_REALLOCATED(next.realloc(old, size), old, size) : NULL;
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	if (!__builtin_mul_overflow(count, size, &size))
		return realloc(old, size);
	errno = ENOMEM;
	return NULL;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	int number = ENOMEM;

	if (next_is_ready())
		SAMPLER_COUNTED((number = next.posix_memalign(block, alignment, size)) ? NULL
										       : *block,
				size);
	return number;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return next_is_ready() ? SAMPLER_COUNTED(next.aligned_alloc(alignment, size), size) : NULL;
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return next_is_ready() ? SAMPLER_COUNTED(next.memalign(alignment, size), size) : NULL;
}

EXPORT void *valloc(size_t size)
{
	return next_is_ready() ? SAMPLER_COUNTED(next.valloc(size), size) : NULL;
}

EXPORT void *pvalloc(size_t size)
{
	return next_is_ready() && next.pvalloc ? SAMPLER_COUNTED(next.pvalloc(size), size) : NULL;
}

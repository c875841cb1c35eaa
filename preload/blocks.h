/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The addresses of this process's sampled blocks, so that only their frees are reported. Safe in
 * any thread and in signal handlers, with no lock for a fork to inherit.
 */
#pragma once

#include <stdatomic.h>

#include "preload/base.h"

enum {
	BLOCKS_BUCKET_BITS = 16
};

/* How many addresses each bucket has. It is apart from them so that it stays in the cache. */
extern HIDDEN _Atomic uint8_t blocks_counts[1 << BLOCKS_BUCKET_BITS];

static inline uint32_t blocks_bucket(const void *address)
{
	return (uint32_t)(uintptr_t)address * 0x9e3779b1u >> (32 - BLOCKS_BUCKET_BITS);
}

/* All that most frees cost. */
static inline bool blocks_may_have(const void *address)
{
	return atomic_load_explicit(&blocks_counts[blocks_bucket(address)], memory_order_relaxed);
}

void blocks_add(const void *address);
/* Whether it was there. */
bool blocks_remove(const void *address);
/* Whether its bucket has overflowed, so that it may have been added without being there. */
bool blocks_is_unknown(const void *address);

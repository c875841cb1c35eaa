/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the allocations to sample, and reports them and their frees.
 *
 * Each thread counts down the bytes to its next sample, and the block in which the count runs out
 * is sampled. draw.h has the method.
 */
#pragma once

#include "preload/abi.h"
#include "preload/blocks.h"

extern HIDDEN __thread uint64_t sampler_countdown;

/* For an allocation that calls no other. If this is false, go on with sampler_pause_at(). */
static inline bool sampler_skips(size_t size)
{
	return LIKELY(!__builtin_sub_overflow(sampler_countdown, size, &sampler_countdown));
}

/* Stops counting, so that a calloc() that calls malloc() counts once. Returns what was left. */
static inline uint64_t sampler_pause(void)
{
	uint64_t left = sampler_countdown;

	sampler_countdown = UINT64_MAX;
	return left;
}

/* Undoes a sampler_skips() that was false, and pauses. */
static inline uint64_t sampler_pause_at(size_t size)
{
	return sampler_pause() + size;
}

static inline void sampler_resume(uint64_t left)
{
	sampler_countdown = left;
}

/* Ends a pause, where the count runs out in a block of this size. Returns its weight, or 0. */
uint64_t sampler_draw(uint64_t left, size_t size);
/* Mappings have a count of their own, as a signal handler may make one during a pause. */
uint64_t sampler_draw_mapping(size_t size);
/* Does nothing for a weight of 0, or for the NULL of an allocation that failed. */
void sampler_report(enum preload_record_kind kind, const void *block, size_t size, uint64_t weight,
		    const void *caller);

/* Ends a pause, and counts the block that was allocated in it. Returns the block. */
static inline void *sampler_count(uint64_t left, void *block, size_t size, const void *caller)
{
	if (LIKELY(size <= left))
		sampler_resume(left - size);
	else
		sampler_report(PRELOAD_ALLOC, block, size, sampler_draw(left, size), caller);
	return block;
}

/* In an exported function: makes the call, which gives a block, and counts that. */
#define SAMPLER_COUNTED(call, size)                       \
	({                                                \
		uint64_t left_ = sampler_pause();         \
		sampler_count(left_, call, size, CALLER); \
	})

/* Before a block is freed: the time for sampler_end_free() if it was sampled, or else 0. */
uint64_t sampler_begin_free(const void *block);
/* The same before a range is unmapped. */
uint64_t sampler_begin_unmap(void);
/* Reports it. Until then the free can be called off, with blocks_add(). */
void sampler_end_free(enum preload_record_kind kind, const void *address, size_t size,
		      uint64_t time);

/* Before a free that cannot fail. */
static inline void sampler_free(const void *block)
{
	if (UNLIKELY(blocks_may_have(block)))
		sampler_end_free(PRELOAD_FREE, block, 0, sampler_begin_free(block));
}

/* Like SAMPLER_COUNTED(), for a call that frees `old` unless it gives NULL for a size above 0. */
#define SAMPLER_REALLOCATED(call, old, size)                                                   \
	({                                                                                     \
		uint64_t time_ = UNLIKELY(blocks_may_have(old)) ? sampler_begin_free(old) : 0; \
		uint64_t left_ = sampler_pause();                                              \
		void *block_ = call;                                                           \
                                                                                               \
		if (UNLIKELY(time_) && (block_ || !(size)))                                    \
			sampler_end_free(PRELOAD_FREE, old, 0, time_);                         \
		else if (UNLIKELY(time_))                                                      \
			blocks_add(old);                                                       \
		sampler_count(left_, block_, size, CALLER);                                    \
	})

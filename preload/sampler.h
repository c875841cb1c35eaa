/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the allocations to sample, and reports them and their frees.
 *
 * Each thread counts down the bytes to its next sample, and the block in which the count runs out
 * is sampled. The distances are exponential, so a block's chance depends on its size alone.
 */
#pragma once

#include "preload/abi.h"
#include "preload/blocks.h"

extern HIDDEN __thread uint64_t sampler_countdown;

/* For an allocation that calls no other. If this is false, go on as after a sampler_pause() of 0.
 */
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

static inline void sampler_resume(uint64_t left)
{
	sampler_countdown = left;
}

/* The count has run out in a block of this size: starts it again, and says whether to report. */
bool sampler_draw(size_t size);
/* The same chance, without the count: for mappings, which a signal handler may make in a pause. */
bool sampler_draw_alone(size_t size);
/* The block is NULL if the allocation failed. */
void sampler_report(enum preload_record_kind kind, const void *block, size_t size,
		    const void *caller);

/* Ends a pause, and counts the block that was allocated in it. Returns the block. */
static inline void *sampler_count(uint64_t left, void *block,
				  size_t size, const void *caller)
{
	if (LIKELY(size <= left))
		sampler_resume(left - size);
	else if (sampler_draw(size))
		sampler_report(PRELOAD_ALLOC, block, size, caller);
	return block;
}

/* In an exported function: makes the call, which gives a block, and counts that. */
#define SAMPLER_COUNTED(call, size)                                      \
	({                                                               \
		uint64_t left_ = sampler_pause();                        \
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
		sampler_count(left_, block_, size, CALLER);                     \
	})

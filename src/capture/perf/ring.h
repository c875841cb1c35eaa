// SPDX-License-Identifier: GPL-2.0-or-later
/* One CPU's ring of perf records. Events send their records to it with SET_OUTPUT. */
#pragma once

#include "base/macros.h"
#include "capture/perf_abi.h"

struct sample_note;

struct perf_ring {
	/* An idle event on this process owns the ring, which so outlives any thread or CPU. */
	int fd;
	struct perf_event_mmap_page *page;
	size_t size; /* of the data: a power of 2 */
};

/* Readers wake after `wake_bytes`. False with errno, which is EPERM if locked memory is short. */
bool perf_ring_init(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes);
/* The same for the events of one thread, where `cpu` may be -1. */
bool perf_ring_init_on(struct perf_ring *ring, int tid, int cpu, size_t size, size_t wake_bytes);
void perf_ring_deinit(struct perf_ring *ring);
/*
 * Notes the samples from `*position` on, drained or not, and moves that on. It starts as 0. Safe
 * beside perf_ring_drain(). Each sample must start with its id, ip, thread and time.
 */
size_t perf_ring_peek(const struct perf_ring *ring, uint64_t *position, struct sample_note *notes,
		      size_t most);
/* Shows each record, then frees their room. Returns the bytes that were waiting. */
size_t perf_ring_drain(struct perf_ring *ring,
		       void (*take)(void *context, const struct perf_event_header *record),
		       void *context);

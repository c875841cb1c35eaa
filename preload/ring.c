// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes one record into one of the shared rings. */
#include "preload/ring.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

#include "preload/session.h"

/* Waits are counted and not timed, so that being stopped along with the reader uses up none. */
enum {
	WAIT_NANOSECONDS = 5 * 1000 * 1000,
	IDLE_WAITS_MAX = 600, /* 3 s in which the reader did not run */
	WAITS_MAX = 12000,    /* 60 s in which it made no room */
	WAKE_WORDS = PRELOAD_RING_WORDS / 2,
};

static void reader_wake(struct preload_shared *shared)
{
	shared->wakeups++;
	SYSCALL(futex, &shared->wakeups, FUTEX_WAKE, 1);
}

static bool writer_take(struct writer *writer, uint64_t words, unsigned ring_limit)
{
	while (writer->next_ring < ring_limit) {
		struct preload_ring *ring = &writer->shared->rings[writer->next_ring++];

		if (ring->writer || ring->head + words > ring->tail + PRELOAD_RING_WORDS ||
		    !atomic_compare_exchange_strong(&ring->writer, &(uint32_t){ 0 }, session_tid()))
			continue;
		writer->ring = writer->next_ring - 1;
		writer->start = writer->at = ring->head;
		writer->end = ring->tail + PRELOAD_RING_WORDS;
		writer->overflowed = false;
		if (writer->at + words <= writer->end)
			return true;
		writer_cancel(writer);
	}
	return false;
}

/* Returns whether to try again. */
static bool writer_wait(struct writer *writer, uint32_t releases)
{
	struct preload_shared *shared = writer->shared;

	if (shared->gave_up || shared->reader & FUTEX_OWNER_DIED)
		return false;
	if (writer->drains != shared->drains) {
		writer->drains = shared->drains;
		writer->idle_waits = 0;
	}
	if (writer->idle_waits >= IDLE_WAITS_MAX || writer->waits >= WAITS_MAX) {
		shared->gave_up = true;
		return false;
	}
	shared->waiting = true;
	reader_wake(shared);

	/* The time is absolute, so that frequent signals cannot keep it from passing. */
	uint64_t until = session_time() + WAIT_NANOSECONDS;
	struct timespec deadline = { (time_t)(until / 1000000000), (long)(until % 1000000000) };

	while (SYSCALL(futex, &shared->releases, FUTEX_WAIT_BITSET, releases, &deadline, NULL,
		       FUTEX_BITSET_MATCH_ANY) == -EINTR)
		;
	if (shared->releases == releases) {
		writer->idle_waits++;
		writer->waits++;
	}
	return true;
}

bool writer_begin(struct writer *writer, uint64_t words, unsigned ring_limit)
{
	struct preload_shared *shared = writer->shared;

	while (shared->interval == 1) {
		uint32_t releases = shared->releases, rings = shared->full_rate_rings;

		if (writer_take(writer, words, MIN(rings, ring_limit)))
			return true;
		if (!writer_wait(writer, releases))
			break;
		writer->next_ring = 0;
	}
	return writer_take(writer, words, ring_limit);
}

void writer_commit(struct writer *writer, struct preload_record *header, size_t size)
{
	struct preload_ring *ring = &writer->shared->rings[writer->ring];
	uint64_t wake_at = writer->end - PRELOAD_RING_WORDS + WAKE_WORDS;

	header->words = (uint32_t)(writer->at - writer->start);
	header->pid = session_pid();
	header->tid = session_tid();
	for (size_t i = 0; i < size / 8; i++)
		*writer_word(writer, writer->start + i) = ((const uint64_t *)header)[i];
	atomic_store_explicit(&ring->head, writer->at, memory_order_release);
	atomic_store_explicit(&ring->writer, 0, memory_order_release);
	if (writer->start < wake_at && writer->at >= wake_at)
		reader_wake(writer->shared);
}

void writer_cancel(struct writer *writer)
{
	atomic_store_explicit(&writer->shared->rings[writer->ring].writer, 0, memory_order_release);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/source.h"

bool perf_ring_init(struct perf_ring *ring, unsigned cpu, size_t size, size_t wake_bytes)
{
	return perf_ring_init_on(ring, 0, (int)cpu, size, wake_bytes);
}

bool perf_ring_init_on(struct perf_ring *ring, int tid, int cpu, size_t size, size_t wake_bytes)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = (uint32_t)wake_bytes,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return false;

	void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED) {
		close(fd);
		return false;
	}
	*ring = (struct perf_ring){ fd, page, size };
	return true;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	munmap(ring->page, getpagesize() + ring->size);
	close(ring->fd);
}

static uint64_t perf_ring_word(const struct perf_ring *ring, uint64_t position)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;

	return *(const volatile uint64_t *)(data + (position & (ring->size - 8)));
}

size_t perf_ring_peek(const struct perf_ring *ring, uint64_t *position, struct sample_note *notes,
		      size_t most)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	size_t count = 0;

	/* Drained records stay intact until the kernel comes round to them again. */
	if (head - *position > ring->size / 2)
		*position = __atomic_load_n(&ring->page->data_tail, __ATOMIC_RELAXED);
	while (*position < head && count < most) {
		uint64_t header = perf_ring_word(ring, *position), size = header >> 48;
		uint64_t task = perf_ring_word(ring, *position + 24);

		if ((uint32_t)header == PERF_RECORD_SAMPLE)
			notes[count++] =
				(struct sample_note){ (uint32_t)task, task >> 32,
						      perf_ring_word(ring, *position + 32) };
		*position = size >= 8 ? MIN(*position + size, head) : head;
	}
	return count;
}

size_t perf_ring_drain(struct perf_ring *ring,
		       void (*take)(void *context, const struct perf_event_header *record),
		       void *context)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t first = ring->page->data_tail;
	const char *data = (const char *)ring->page + ring->page->data_offset;

	for (uint64_t tail = first; tail < head;) {
		size_t at = tail & (ring->size - 1), before_end = ring->size - at;
		const struct perf_event_header *record = (const void *)(data + at);
		uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];

		if (record->size > before_end) {
			memcpy(joined, record, before_end);
			memcpy((char *)joined + before_end, data, record->size - before_end);
			record = (const void *)joined;
		}
		take(context, record);
		tail += MAX(record->size, sizeof(*record));
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
	return head - first;
}

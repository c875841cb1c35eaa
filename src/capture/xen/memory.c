// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A mapping costs several hypercalls, so a large read maps its frames together, and small ones,
 * such as a walk of page tables, share a cache. Xen cannot free a destroyed domain while a frame of
 * it is mapped, so each second a thread drops the frames that were not used, and now and then all.
 */
#include "capture/xen/memory.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/thread.h"
#include "symbols/guest/paging.h"

enum {
	CACHE_SLOTS = 1024,
	BATCH_LEAST = 8, /* pages */
	BATCH_MOST = 256,
	FULL_SWEEP_SECONDS = 5,
};

/* The part of a range that lies in one frame. */
struct part {
	size_t range, offset, size;
	char *into;
};

struct batch {
	struct part parts[BATCH_MOST];
	uint64_t frames[BATCH_MOST];
	size_t count;
};

struct slot {
	uint64_t frame;
	void *page;    /* or NULL */
	bool was_used; /* since the last sweep */
};

struct domain_memory {
	struct guest_memory guest;
	struct hypervisor *xen;
	uint32_t domain;
	struct thread_handle sweeper;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t closing;
	bool is_closed;
	struct slot cache[CACHE_SLOTS];
	struct batch batch;
};

static void slot_empty(struct domain_memory *self, struct slot *slot)
{
	if (slot->page)
		self->xen->ops->unmap(self->xen, slot->page, 1);
	slot->page = NULL;
}

static const char *cache_page(struct domain_memory *self, uint64_t frame)
{
	struct slot *slot = &self->cache[frame % CACHE_SLOTS];
	int error = 0;

	slot->was_used = true;
	if (slot->page && slot->frame == frame)
		return slot->page;
	slot_empty(self, slot);
	slot->frame = frame;
	slot->page = self->xen->ops->map(self->xen, self->domain, &frame, &error, 1);
	if (error)
		slot_empty(self, slot);
	return slot->page;
}

/* Returns how many of its parts were copied before one failed. */
static size_t batch_copy(struct domain_memory *self, const struct batch *batch)
{
	int errors[BATCH_MOST];
	char *pages = batch->count < BATCH_LEAST
			      ? NULL
			      : self->xen->ops->map(self->xen, self->domain, batch->frames, errors,
						    batch->count);
	size_t done = 0;

	for (; done < batch->count; done++) {
		const struct part *part = &batch->parts[done];
		const char *page = !pages	  ? cache_page(self, batch->frames[done])
				   : errors[done] ? NULL
						  : pages + done * GUEST_PAGE;

		if (!page)
			break;
		memcpy(part->into, page + part->offset, part->size);
	}
	if (pages)
		self->xen->ops->unmap(self->xen, pages, batch->count);
	return done;
}

static size_t domain_memory_read(struct memory *memory, const struct memory_range *ranges,
				 size_t count)
{
	struct domain_memory *self = CONTAINER_OF(memory, struct domain_memory, guest.memory);
	struct batch *batch = &self->batch;
	size_t range = 0, done = 0;

	pthread_mutex_lock(&self->lock);
	while (range < count) {
		for (batch->count = 0; range < count && batch->count < BATCH_MOST;) {
			uint64_t address = ranges[range].address + done;
			size_t offset = address % GUEST_PAGE;
			size_t size = MIN(ranges[range].size - done, GUEST_PAGE - offset);

			if (size) {
				batch->frames[batch->count] = address / GUEST_PAGE;
				batch->parts[batch->count++] =
					(struct part){ range, offset, size,
						       (char *)ranges[range].into + done };
			}
			done += size;
			if (done == ranges[range].size) {
				range++;
				done = 0;
			}
		}

		size_t copied = batch_copy(self, batch);

		if (copied < batch->count)
			count = batch->parts[copied].range;
	}
	pthread_mutex_unlock(&self->lock);
	return count;
}

static void *domain_memory_sweep(void *data)
{
	struct domain_memory *self = data;

	pthread_mutex_lock(&self->lock);
	for (unsigned round = 1; !self->is_closed; round++) {
		uint64_t until = clock_now() + SEC;

		pthread_cond_clockwait(
			&self->closing, &self->lock, CLOCK_MONOTONIC,
			&(struct timespec){ (time_t)(until / SEC), (long)(until % SEC) });
		for (struct slot *slot = self->cache; slot < self->cache + CACHE_SLOTS; slot++) {
			if (!slot->was_used || round % FULL_SWEEP_SECONDS == 0)
				slot_empty(self, slot);
			slot->was_used = false;
		}
	}
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

static void domain_memory_destroy(struct guest_memory *guest)
{
	struct domain_memory *self = CONTAINER_OF(guest, struct domain_memory, guest);

	pthread_mutex_lock(&self->lock);
	self->is_closed = true;
	pthread_cond_signal(&self->closing);
	pthread_mutex_unlock(&self->lock);
	thread_join(&self->sweeper);
	for (size_t i = 0; i < CACHE_SLOTS; i++)
		slot_empty(self, &self->cache[i]);
	hypervisor_close(self->xen);
	free(self);
}

struct guest_memory *domain_memory_open(const struct hypervisor_ops *ops, uint32_t domain,
					struct error *err)
{
	struct hypervisor *xen = ops->open(err);

	if (!xen)
		return NULL;

	struct domain_memory *self = mem_new(struct domain_memory);

	self->guest = (struct guest_memory){ { domain_memory_read }, domain_memory_destroy };
	self->xen = xen;
	self->domain = domain;
	pthread_mutex_init(&self->lock, NULL);
	pthread_cond_init(&self->closing, NULL);
	if (thread_start(&self->sweeper, "unmap", domain_memory_sweep, self, err))
		return &self->guest;
	hypervisor_close(xen);
	free(self);
	return NULL;
}

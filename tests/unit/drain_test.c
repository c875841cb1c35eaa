// SPDX-License-Identifier: GPL-2.0-or-later
/* The drain and readings threads, with made-up sources. */
#include "pipeline/drain.h"

#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "unit.h"

enum {
	FORKS = 50
};

/* Stands for a ring: it gives a fork record for each time that its eventfd was written. */
struct ring {
	struct source source;
	int fd;
	uint32_t forks;
	sem_t drained;
};

/* Its first reading blocks until it is released. */
struct slow {
	struct source source;
	sem_t entered, released;
	uint32_t readings, forks;
};

static void ring_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct ring *ring = CONTAINER_OF(source, struct ring, source);
	eventfd_t count;

	if (eventfd_read(ring->fd, &count))
		return;
	ring->forks++;
	raw_batch_add(batch, RAW_FORK, now, ring->forks, ring->forks);
	sem_post(&ring->drained);
}

static void slow_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct slow *slow = CONTAINER_OF(source, struct slow, source);

	if (slow->readings++)
		return;
	sem_post(&slow->entered);
	sem_wait(&slow->released);
	raw_batch_add_notice(batch, now, "read");
}

/* Counts only those that come in order. */
static void slow_task_changed(struct source *source, UNUSED struct raw_batch *batch,
			      const struct raw_event *event)
{
	struct slow *slow = CONTAINER_OF(source, struct slow, source);

	slow->forks += event->pid == slow->forks + 1;
}

static void drain_nothing(UNUSED struct source *source, UNUSED struct raw_batch *batch,
			  UNUSED uint64_t now)
{
}

static void destroy_nothing(UNUSED struct source *source)
{
}

static void drain_beside_a_blocked_reading(bool slow_has_rings)
{
	const struct source_ops ring_ops = { .drain = ring_drain, .destroy = destroy_nothing };
	const struct source_ops slow_ops = { .drain = slow_has_rings ? drain_nothing : NULL,
					     .task_changed = slow_task_changed,
					     .read = slow_read,
					     .destroy = destroy_nothing };
	struct ring ring = { .source.ops = &ring_ops, .fd = eventfd(0, EFD_NONBLOCK) };
	struct slow slow = { .source.ops = &slow_ops };
	struct target target = { .kind = TARGET_CPUS };
	struct launch launch = { 0 };
	unsigned forks = 0, notices = 0;
	struct drain drain;
	struct pool pool;
	struct error err;

	sem_init(&ring.drained, 0, 0);
	sem_init(&slow.entered, 0, 0);
	sem_init(&slow.released, 0, 0);
	pool_init(&pool, 64 * MIB);
	ck_assert(drain_init(&drain, &pool, &launch, 0, &err));
	drain.sources.target = &target;
	drain.sources.reading_interval = SEC;
	drain.sources.run.origin = clock_now();
	sources_add(&drain.sources, &ring.source, true);
	sources_add(&drain.sources, &slow.source, false);
	ck_assert(!epoll_ctl(drain.epoll, EPOLL_CTL_ADD, ring.fd,
			     &(struct epoll_event){ .events = EPOLLIN | EPOLLET }));
	ck_assert(drain_start(&drain, &err));

	sem_wait(&slow.entered);
	for (int i = 0; i < FORKS; i++) {
		eventfd_write(ring.fd, 1);
		sem_wait(&ring.drained);
	}
	/* They also reach the resolver meanwhile. */
	while (forks < FORKS) {
		struct raw_batch *batch = mailbox_take(&pool.full, true);

		forks += batch->events.count;
		pool_recycle(&pool, batch);
	}
	sem_post(&slow.released);
	drain_deinit(&drain);
	for (struct raw_batch *batch; (batch = mailbox_take(&pool.full, false));) {
		vec_for_each(event, &batch->events)
			notices += (*event)->kind == RAW_ROW && (*event)->row.table == TABLE_NOTICE;
		pool_recycle(&pool, batch);
	}
	ck_assert_uint_eq(notices, 1);
	ck_assert_uint_eq(slow.forks, FORKS);
	pool_deinit(&pool);
	close(ring.fd);
}

TEST(rings_are_drained_while_a_reading_blocks)
{
	drain_beside_a_blocked_reading(false);
}

TEST(a_blocked_source_with_rings_holds_up_no_other_and_misses_no_fork)
{
	drain_beside_a_blocked_reading(true);
}

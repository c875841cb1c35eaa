// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/pool.h"

#include "base/clock.h"

/* Often enough to outlive the eviction of old segments. */
#define NOTICE_INTERVAL (30 * SEC)
/* What raw_batch_reset() leaves of a batch's memory, at most. */
#define SPARE_SIZE (8 * MIB)

enum {
	SPARE_USUAL = 2,
	THINNING_MOST = 1024
};

void pool_init(struct pool *pool, size_t limit)
{
	*pool = (struct pool){
		.limit = limit, .full = MAILBOX_INIT, .spare = MAILBOX_INIT, .thinning = 1
	};
}

static void pool_empty(struct mailbox *mailbox)
{
	for (struct raw_batch *batch; (batch = mailbox_take(mailbox, false));)
		raw_batch_destroy(batch);
	mailbox_deinit(mailbox);
}

void pool_deinit(struct pool *pool)
{
	pool_empty(&pool->full);
	pool_empty(&pool->spare);
}

/* At once if the resolver has time for twice the samples, as after a stall; else on trial. */
static bool pool_may_thin_less(const struct pool *pool, uint64_t now)
{
	uint64_t elapsed = sub_or_zero(now, pool->changed);

	return elapsed > SEC / 4 || (elapsed > 20 * MSEC && pool->idle > elapsed / 20 * 11);
}

static void pool_adjust(struct pool *pool, size_t in_flight, uint64_t now)
{
	unsigned thinning = pool->thinning;

	/* The few samples that a squeezed batch keeps have great weights, which makes shares noisy.
	 */
	if (pool->was_squeezed || (in_flight > pool->limit / 2 && in_flight > pool->in_flight_then))
		thinning = MIN(2 * thinning, THINNING_MOST);
	else if (thinning > 1 && in_flight < pool->limit / 8 && pool_may_thin_less(pool, now))
		thinning /= 2;
	if (thinning == pool->thinning)
		return;
	pool->in_flight_then = thinning > pool->thinning ? in_flight + pool->limit / 32 : 0;
	pool->thinning = thinning;
	pool->changed = now;
	pool->idle = 0;
}

/* Fresh memory costs more than the samples that fill it, so spares go only once the need has
 * passed. */
static struct raw_batch *pool_find_batch(struct pool *pool, uint64_t now)
{
	for (struct raw_batch *batch; (batch = mailbox_take(&pool->spare, false));) {
		if (--pool->spare_count < SPARE_USUAL || now < pool->grew + SEC)
			return batch;
		raw_batch_destroy(batch);
	}
	pool->grew = now;
	return raw_batch_create();
}

struct raw_batch *pool_begin(struct pool *pool, uint64_t now)
{
	struct raw_batch *batch = pool_find_batch(pool, now);
	size_t in_flight = pool->in_flight;

	pool_adjust(pool, in_flight, now);
	batch->room = sub_or_zero(pool->limit, in_flight);
	batch->thinning = pool->thinning;
	batch->tops = &pool->tops;
	batch->random = pool->random++;
	batch->reserve = pool->limit / 4;
	return batch;
}

void pool_send(struct pool *pool, struct raw_batch *batch, uint64_t now)
{
	if (batch->thinned && now >= pool->next_notice) {
		raw_batch_add_notice(
			batch, now,
			"Unwinding fell behind, so for a time only a random part of the "
			"samples was kept. Their weights make up for it, so percentages "
			"stay right. A lower -F avoids this.");
		pool->next_notice = now + NOTICE_INTERVAL;
	}
	raw_batch_add_loss(batch, now, CPU_NONE, LOSS_THROTTLED,
			   batch->thinned && !pool->was_thinned);
	pool->was_thinned = batch->thinned;
	pool->was_squeezed = batch->arena.size > pool->limit / 8 &&
			     batch->arena.size + batch->reserve > batch->room;
	raw_batch_add_loss(batch, now, CPU_NONE, LOSS_POOL_FULL, batch->dropped);
	raw_batch_add_loss(batch, now, CPU_NONE, LOSS_STACK_SHED, batch->shed);
	pool->watermark = batch->watermark;
	pool->in_flight += batch->arena.size;
	mailbox_put(&pool->full, batch);
}

bool pool_is_filling(const struct pool *pool)
{
	return pool->in_flight >= pool->limit / 8;
}

void pool_send_readings(struct pool *pool, struct raw_batch *batch)
{
	batch->watermark = pool->watermark;
	pool->in_flight += batch->arena.size;
	mailbox_put(&pool->full, batch);
}

struct raw_batch *pool_take(struct pool *pool)
{
	uint64_t began = clock_now();
	struct raw_batch *batch = mailbox_take(&pool->full, true);

	pool->idle += clock_now() - began;
	return batch;
}

void pool_recycle(struct pool *pool, struct raw_batch *batch)
{
	pool->in_flight -= batch->arena.size;
	/* Batches of readings have no reserve, and too little memory to be worth keeping. */
	if (pool->spare_count >= MAX(pool->limit / SPARE_SIZE, SPARE_USUAL) || !batch->reserve) {
		raw_batch_destroy(batch);
		return;
	}
	raw_batch_reset(batch);
	pool->spare_count++;
	mailbox_put(&pool->spare, batch);
}

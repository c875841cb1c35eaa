// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The batches between draining and resolving, within a limit of memory. As it fills, samples are
 * first thinned at random, with their weights raised to match; then raw_batch_add_sample() drops
 * their stack bytes, and last the samples.
 */
#pragma once
#include <stdatomic.h>

#include "capture/stack_tops.h"
#include "pipeline/mailbox.h"

struct pool {
	size_t limit;
	atomic_size_t in_flight; /* bytes */
	struct mailbox full, spare;
	atomic_uint spare_count;
	_Atomic uint64_t watermark; /* of the last batch that was drained */
	_Atomic uint64_t idle;	    /* how long the resolving thread has waited since `changed` */
	struct stack_tops tops;	    /* noted by the resolving thread */

	/* The draining thread's. */
	unsigned thinning;
	bool was_thinned;  /* the last batch */
	bool was_squeezed; /* the last batch used its reserve */
	uint64_t next_notice;
	uint64_t changed; /* when `thinning` last did */
	uint64_t grew;	  /* when a batch last had to be created */
	size_t in_flight_then;
	uint64_t random;
};

void pool_init(struct pool *pool, size_t limit);
void pool_deinit(struct pool *pool);

/* For the draining thread: an empty batch, and sending it on with its losses. */
struct raw_batch *pool_begin(struct pool *pool, uint64_t now);
void pool_send(struct pool *pool, struct raw_batch *batch, uint64_t now);
/* Whether more waits in it than a resolver that keeps up would leave. */
bool pool_is_filling(const struct pool *pool);

/* For the readings thread. */
void pool_send_readings(struct pool *pool, struct raw_batch *batch);

/* For the resolving thread. The first waits for a batch, and gives NULL once `full` is closed. */
struct raw_batch *pool_take(struct pool *pool);
void pool_recycle(struct pool *pool, struct raw_batch *batch);

// SPDX-License-Identifier: GPL-2.0-or-later
/* What capture does when rings are small or unwinding falls behind. */
#include "base/clock.h"
#include "capture/perf/stack_size.h"
#include "pipeline/pool.h"
#include "tests/unit/unit.h"

static uint32_t size_after(struct stack_size *size, size_t need, uint64_t *now, uint64_t span)
{
	for (uint64_t until = *now + span; *now < until; *now += 10 * MSEC)
		stack_size_step(size, need, *now);
	return size->policy->sizes[size->choice];
}

TEST(the_stack_size_shrinks_slowly_and_grows_at_once)
{
	struct stack_size size;
	uint64_t now = 0;

	stack_size_init(&size, &stack_policy_tight, now);
	ck_assert_uint_eq(size_after(&size, 0, &now, 5 * SEC), 65528);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 2 * SEC), 8 * KIB);
	/* Near the limit, before anything is cut. */
	ck_assert_uint_eq(size_after(&size, 7000, &now, 1), 16 * KIB);
	/* Cut. */
	ck_assert_uint_eq(size_after(&size, 32 * KIB, &now, 1), 65528);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 6 * SEC), 40 * KIB);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 10 * SEC), 8 * KIB);
}

TEST(with_large_rings_the_stack_size_keeps_a_wide_margin_and_cuts_only_once)
{
	struct stack_size size;
	uint64_t now = 0;

	stack_size_init(&size, &stack_policy_cautious, now);
	ck_assert_uint_eq(size_after(&size, 12 * KIB, &now, 2 * SEC), 65528);
	ck_assert_uint_eq(size_after(&size, 12 * KIB, &now, 1), 24 * KIB);
	ck_assert_uint_eq(size_after(&size, 13 * KIB, &now, 1), 65528);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 7 * SEC), 24 * KIB);
	stack_size_restart(&size, now);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 2 * SEC), 65528);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 1), 24 * KIB);
	/* Cut. */
	ck_assert_uint_eq(size_after(&size, 48 * KIB, &now, 1), 65528);
	ck_assert_uint_eq(size_after(&size, 3000, &now, 200 * SEC), 65528);
}

static const char stack[4 * KIB];

static void add_samples(struct raw_batch *batch, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		raw_batch_add_sample(
			batch, &(struct raw_event){ .time = i,
						    .pid = i % 4 ? 1 : 2,
						    .sample = { .weight = 1,
								.stack = stack,
								.stack_size = sizeof(stack) } });
}

TEST(stack_bytes_go_first_and_samples_last_and_both_are_counted)
{
	struct raw_batch *batch = raw_batch_create();
	size_t shed = 0;

	batch->room = 256 * KIB;
	batch->reserve = batch->room;
	add_samples(batch, 1000000);
	vec_for_each(event, &batch->events)
		shed += (*event)->sample.shed;
	ck_assert(!batch->events.at[0]->sample.shed && shed > 10 && batch->dropped);
	ck_assert_uint_eq(batch->shed, shed);
	ck_assert_uint_eq(batch->events.count + batch->thinned + batch->dropped, 1000000);
	ck_assert_uint_le(batch->arena.size, batch->room + KIB);
	raw_batch_destroy(batch);
}

TEST(the_rings_that_are_drained_last_keep_their_weight)
{
	struct raw_batch *batch = raw_batch_create();
	uint64_t weight = 0;

	batch->room = 32 * MIB;
	batch->reserve = 8 * MIB;
	add_samples(batch, 10000);

	size_t first = batch->events.count;

	add_samples(batch, 10000);
	for (size_t i = first; i < batch->events.count; i++)
		weight += batch->events.at[i]->sample.weight;
	ck_assert_uint_eq(batch->shed + batch->dropped, 0);
	ck_assert_double_eq_tol((double)weight, 10000, 1500);
	raw_batch_destroy(batch);
}

TEST(a_slow_resolver_gets_fewer_samples_of_the_same_weight_and_shares)
{
	uint64_t weights[3] = { 0 }, now = 0, lost = 0, sent = 0, thinned = 0;
	size_t credit = 0;
	struct pool pool;

	pool_init(&pool, 16 * MIB);
	for (int round = 0; round < 600; round++, now += 20 * MSEC) {
		struct raw_batch *batch = pool_begin(&pool, now);

		add_samples(batch, 200);
		sent += 200;
		thinned += batch->thinned;
		lost += batch->dropped + batch->shed;
		vec_for_each(event, &batch->events)
			if ((*event)->kind == RAW_SAMPLE)
				weights[(*event)->pid] += (*event)->sample.weight;
		pool_send(&pool, batch, now);
		/* It manages a fifth of what comes. */
		for (credit += 40 * sizeof(stack);
		     pool.full.items.count &&
		     credit >= ((struct raw_batch *)pool.full.items.at[0])->arena.size;) {
			batch = mailbox_take(&pool.full, false);
			credit -= batch->arena.size;
			pool_recycle(&pool, batch);
		}
	}
	ck_assert_uint_gt(thinned, sent / 2);
	ck_assert_uint_eq(lost, 0);
	ck_assert_double_eq_tol((double)(weights[1] + weights[2]) / (double)sent, 1, 0.05);
	ck_assert_double_eq_tol((double)weights[2] / (double)sent, 0.25, 0.03);
	pool_deinit(&pool);
}

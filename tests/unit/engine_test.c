// SPDX-License-Identifier: GPL-2.0-or-later
/* When the resolver's thread hands on its chunks, by the clock of the batches alone. */
#include "base/clock.h"
#include "pipeline/engine.h"
#include "tests/unit/unit.h"

/* The most time that passes with no chunk, in five seconds of samples and no readings. */
static uint64_t longest_time_between_chunks(bool flush_at_usage)
{
	struct symbols *symbols =
		symbols_create(&(struct symbols_options){ .arch = ARCH_HOST, .offline = true });
	struct recorder recorder = { 0 };
	struct handoff_news news;
	uint64_t longest = 0, last = 0;
	struct engine engine;
	struct handoff out;
	struct error err;
	struct pool pool;

	pool_init(&pool, 64 * MIB);
	ck_assert(handoff_init(&out, &err));
	engine_init(&engine, &pool, &recorder, &out);
	engine.reading_interval = SEC;
	ck_assert(engine_start(&engine,
			       (struct resolver_options){ .symbols = symbols,
							  .arch = ARCH_HOST,
							  .flush_at_usage = flush_at_usage },
			       &err));
	for (uint64_t now = 20 * MSEC; now <= 5 * SEC; now += 20 * MSEC) {
		struct raw_batch *batch = pool_begin(&pool, now);

		raw_batch_add_sample(
			batch,
			&(struct raw_event){ .time = now, .pid = 1, .tid = 1, .sample.weight = 1 });
		batch->watermark = now < 5 * SEC ? now : UINT64_MAX;
		pool_send(&pool, batch, now);
	}
	engine_deinit(&engine);
	for (struct chunk *chunk; (chunk = handoff_take(&out, &news)); chunk_release(chunk)) {
		longest = MAX(longest, chunk->end - last);
		last = chunk->end;
	}
	ck_assert_uint_eq(last, 5 * SEC);
	handoff_deinit(&out);
	pool_deinit(&pool);
	symbols_destroy(symbols);
	return longest;
}

TEST(a_killed_writer_loses_a_second_at_most)
{
	ck_assert_uint_eq(longest_time_between_chunks(false), 460 * MSEC);
	/* It waits for the reading that should end the chunk, but no longer than this. */
	ck_assert_uint_eq(longest_time_between_chunks(true), SEC);
}

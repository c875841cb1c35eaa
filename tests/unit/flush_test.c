// SPDX-License-Identifier: GPL-2.0-or-later
/* Where the resolver of a live run ends its chunks. */
#include "base/clock.h"
#include "resolve/resolver.h"
#include "unit.h"

struct emitted {
	unsigned chunks;
	uint64_t end;
	size_t samples, usage, cpu_times;
};

static void take_chunk(void *context, struct chunk *chunk)
{
	struct emitted *emitted = context;

	*emitted = (struct emitted){ emitted->chunks + 1, chunk->end, chunk->rows.samples.count,
				     chunk->rows.usage.count, chunk->rows.cpu_times.count };
	chunk_release(chunk);
}

TEST(a_chunk_ends_at_a_reading_of_cpu_time_and_has_all_of_that_reading)
{
	struct symbols *symbols = symbols_create(&(struct symbols_options){ 0 });
	struct emitted emitted = { 0 };
	struct resolver *resolver =
		resolver_create(&(struct resolver_options){ .symbols = symbols,
							    .flush_at_usage = true,
							    .context = &emitted,
							    .emit = take_chunk });
	struct raw_batch *batch = raw_batch_create();

	raw_batch_add(batch, RAW_SAMPLE, 400 * MSEC, 1, 1)->sample.unsampled = true;
	raw_batch_add(batch, RAW_SAMPLE, 600 * MSEC, 1, 1)->sample.unsampled = true;
	raw_batch_add_row(batch, 500 * MSEC, TABLE_USAGE, &(struct usage_row){ 0 }, NULL);
	raw_batch_add_row(batch, 500 * MSEC, TABLE_CPU_TIME, &(struct cpu_time_row){ 0 }, NULL);
	batch->watermark = 700 * MSEC;
	resolver_push(resolver, batch);
	ck_assert_uint_eq(emitted.chunks, 1);
	ck_assert_uint_eq(emitted.end, 500 * MSEC);
	ck_assert_uint_eq(emitted.samples, 1);
	ck_assert_uint_eq(emitted.usage, 1);
	ck_assert_uint_eq(emitted.cpu_times, 1);
	resolver_destroy(resolver);
	symbols_destroy(symbols);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* --alloc: the library's sampling and set of blocks, the rings' reader, and the live blocks. */
#include <math.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "capture/alloc/ring.h"
#include "preload/blocks.c" /* NOLINT(bugprone-suspicious-include): the program lacks it */
#include "preload/draw.h"
#include "profile/event_type.h"
#include "profile/profile.h"
#include "resolve/intervals.h"
#include "resolve/resolver.h"
#include "tests/unit/unit.h"

enum {
	ALLOC,
	LIVE,
	PID = 100
};

/* Five standard errors of so many bytes, sampled independently at that weight. */
static void expect_estimate(uint64_t got, uint64_t bytes, uint64_t weight)
{
	ck_assert_double_eq_tol((double)got, (double)bytes,
				5 * sqrt((double)bytes * (double)weight));
}

/* The sizes repeat with the interval's own period, which a fixed distance would keep in step with.
 */
TEST(every_size_is_estimated_without_bias)
{
	static const uint64_t sizes[] = { 1, 15, 1008, 3072, 4096, 6000, 2192, 8192, 1 << 20 };
	uint64_t sums[ARRAY_SIZE(sizes)] = { 0 }, thinned[ARRAY_SIZE(sizes)] = { 0 }, random = 1;
	const uint64_t rounds = 400000, interval = 4096;
	struct draw draw = { 0 };

	for (size_t i = 0; i < rounds * ARRAY_SIZE(sizes); i++) {
		size_t kind = i % ARRAY_SIZE(sizes);
		uint64_t weight = draw_block(&draw, &random, interval, sizes[kind]);

		sums[kind] += weight;
		thinned[kind] += draw_again(&random, 4 * interval, weight);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (sizes[i] >= 2 * interval)
			ck_assert_uint_eq(sums[i], rounds * sizes[i]);
		expect_estimate(sums[i], rounds * sizes[i], interval);
		expect_estimate(thinned[i], rounds * sizes[i], 4 * interval);
	}
}

TEST(a_threads_first_block_has_no_more_chance_than_others)
{
	uint64_t sum = 0, random = 2;

	for (int thread = 0; thread < 100000; thread++)
		sum += draw_block(&(struct draw){ 0 }, &random, 1000, 100);
	expect_estimate(sum, 100000 * 100, 1000);
}

TEST(an_interval_of_one_is_exact)
{
	struct draw draw = { 0 };
	uint64_t random = 3;

	for (uint64_t i = 1; i < 100; i++)
		ck_assert_uint_eq(draw_block(&draw, &random, 1, i % 4), i % 4);
}

TEST(the_set_of_blocks_never_misses_one_even_when_it_is_full)
{
	const char *base = (const char *)0x10000;
	size_t count = NODES_MAX + 1000, missed = 0;

	blocks_add(base);
	blocks_add(base);
	ck_assert(blocks_may_have(base) && blocks_remove(base));
	ck_assert(!blocks_may_have(base) && !blocks_remove(base) && !blocks_remove(NULL));
	for (size_t i = 0; i < count; i++)
		blocks_add(base + 16 * i);
	for (const char *at = base; at < base + 16 * count; at += 16)
		missed += !blocks_may_have(at) || !(blocks_remove(at) || blocks_is_unknown(at));
	ck_assert_uint_eq(missed, 0);
}

static void ring_put(struct preload_shared *shared, const void *record, size_t size)
{
	for (size_t i = 0; i < size / 8; i++)
		memcpy(&shared->words[0][shared->rings[0].head++ % PRELOAD_RING_WORDS],
		       (const char *)record + 8 * i, 8);
}

/* Whatever a target has done to a record, it is read or counted, and the next one is read. */
TEST(the_reader_survives_damage_to_any_byte_of_a_record)
{
	struct preload_shared *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct alloc_reader reader = { .shared = shared };
	struct raw_batch *batch = raw_batch_create();
	const struct {
		struct preload_sample sample;
		uint64_t stack[2];
	} good = { { { sizeof(good) / 8, PRELOAD_ALLOC, PID, PID, 5, 0x1000, 64 },
		     .weight = 512,
		     .stack_words = 2 },
		   { 7, 8 } };

	for (size_t byte = 0; byte < sizeof(good); byte++) {
		char bad[sizeof(good)];

		memcpy(bad, &good, sizeof(bad));
		bad[byte] ^= (char)0xff;
		/* Each wraps at another word. */
		shared->rings[0].head = reader.positions[0] = PRELOAD_RING_WORDS - byte / 8;
		reader.damaged = 0;
		raw_batch_reset(batch);
		ring_put(shared, &good, sizeof(good));
		ring_put(shared, bad, sizeof(bad));
		alloc_reader_drain(&reader, batch, SEC);
		ring_put(shared, &good, sizeof(good));
		alloc_reader_drain(&reader, batch, SEC);
		ck_assert_uint_eq(batch->events.count + reader.damaged, 3);
		ck_assert_uint_eq(batch->events.at[0]->sample.weight, 512);
		ck_assert(!memcmp(batch->events.at[0]->sample.stack, good.stack, 16));
		ck_assert_uint_eq(batch->events.at[batch->events.count - 1]->sample.subject,
				  0x1000);
	}
	raw_batch_destroy(batch);
	alloc_reader_deinit(&reader);
	munmap(shared, sizeof(*shared));
}

struct bench {
	struct symbols *symbols;
	struct resolver *resolver;
	struct raw_batch *batch;
	uint64_t time;
	struct profile profile;
};

static void bench_emit(void *context, struct chunk *chunk)
{
	struct bench *bench = context;
	struct error err;

	ck_assert_msg(profile_add(&bench->profile, chunk, &err), "%s", err.message);
	chunk_release(chunk);
}

static void bench_init(struct bench *bench, size_t memory)
{
	*bench = (struct bench){ .batch = raw_batch_create() };
	bench->symbols = symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	bench->resolver = resolver_create(&(struct resolver_options){ .symbols = bench->symbols,
								      .arch = ARCH_HOST,
								      .block_memory = memory,
								      .no_lines = true,
								      .context = bench,
								      .emit = bench_emit });
	raw_batch_add_row(bench->batch, 0, TABLE_RUN, &(struct run_row){ 0 }, NULL);
	raw_batch_add_row(
		bench->batch, 0, TABLE_EVENT,
		&(struct event_row){ ALLOC, .flags = event_type_alloc.flags, .period = 1 },
		(const char *[]){ "alloc" });
	raw_batch_add_row(bench->batch, 0, TABLE_EVENT,
			  &(struct event_row){ LIVE, .flags = event_type_live.flags, .period = 1 },
			  (const char *[]){ "live" });
}

static void bench_deinit(struct bench *bench)
{
	raw_batch_destroy(bench->batch);
	resolver_destroy(bench->resolver);
	symbols_destroy(bench->symbols);
	profile_deinit(&bench->profile);
}

#define BENCH(name, memory)                       \
	CLEANUP(bench_deinit) struct bench(name); \
	bench_init(&(name), memory)

static struct raw_event *bench_add(struct bench *bench, enum raw_kind kind)
{
	return raw_batch_add(bench->batch, kind, bench->time += USEC, PID, PID);
}

static struct raw_event *bench_block(struct bench *bench, enum raw_kind kind, enum raw_block block,
				     uint64_t address, uint64_t size)
{
	struct raw_event *event = bench_add(bench, kind);

	event->sample = (struct raw_sample){
		.subject = address, .size = size, .weight = size, .block = block, .ip = 0x1000
	};
	return event;
}

static void bench_exec(struct bench *bench, bool loads_library)
{
	struct raw_event *event = bench_add(bench, RAW_COMM);

	event->comm.name = "server";
	event->comm.is_exec = true;
	if (loads_library)
		bench_block(bench, RAW_FREE, RAW_BLOCK_NONE, 0, 0);
}

static void bench_reading(struct bench *bench, uint64_t anonymous)
{
	struct raw_event *event =
		raw_batch_add_row(bench->batch, bench->time += SEC, TABLE_MEMORY,
				  &(struct memory_row){ .anonymous = anonymous }, NULL);

	event->pid = event->tid = PID;
}

/* Resolves what has been added, and gives the last segment. */
static const union tables *bench_push(struct bench *bench)
{
	bench->batch->watermark = bench->time;
	resolver_push(bench->resolver, bench->batch);
	resolver_flush(bench->resolver);
	bench->batch = raw_batch_create();
	return &bench->profile.segments.at[bench->profile.segments.count - 1]->rows;
}

static uint64_t bench_sum(struct bench *bench, unsigned event)
{
	const union tables *rows = bench_push(bench);
	uint64_t sum = 0;

	vec_for_each(row, &rows->samples)
		if (row->event == event)
			sum += row->flags & SAMPLE_FREED ? -row->weight : row->weight;
	return sum;
}

static bool bench_says(struct bench *bench, const char *words)
{
	const union tables *rows = bench_push(bench);

	vec_for_each(notice, &rows->notices)
		if (strstr(rows->text.at + notice->text, words))
			return true;
	return false;
}

TEST(a_late_free_spares_the_block_that_has_its_address_since)
{
	BENCH(bench, 0);

	for (enum raw_block block = RAW_BLOCK_HEAP; block <= RAW_BLOCK_MAPPING; block++) {
		bench_block(&bench, RAW_ALLOC, block, 0x1000, 100);

		uint64_t began = bench.time += USEC;

		bench_block(&bench, RAW_ALLOC, block, 0x1000, 300);
		bench_push(&bench);
		bench_block(&bench, RAW_FREE, block, 0x1000, 100)->time = began;
		ck_assert_uint_eq(bench_sum(&bench, LIVE), 300 * (block + 1));
	}
}

TEST(exec_frees_everything_and_exit_nothing)
{
	BENCH(bench, 0);

	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_HEAP, 0x1000, 100);
	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_MAPPING, 0x8000, 4096);
	bench_exec(&bench, true);
	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_HEAP, 0x2000, 7);
	bench_add(&bench, RAW_EXIT);
	bench_push(&bench);
	bench.time += 100 * SEC;
	ck_assert_uint_eq(bench_sum(&bench, LIVE), 7);
	ck_assert_uint_eq(bench.profile.segments.count, 2);
}

TEST(mappings_follow_a_model_of_pages)
{
	bool mapped[64] = { 0 };
	uint64_t random = 4;

	BENCH(bench, 0);
	for (int step = 0; step < 500; step++) {
		uint64_t first = random_below(&random, 64), bytes = 0;
		uint64_t count = 1 + random_below(&random, MIN(64 - first, 20));
		bool maps = random_below(&random, 2);

		bench_block(&bench, maps ? RAW_ALLOC : RAW_FREE, RAW_BLOCK_MAPPING, first * 4096,
			    count * 4096);
		memset(mapped + first, maps, count);
		for (size_t i = 0; i < ARRAY_SIZE(mapped); i++)
			bytes += mapped[i] * 4096;
		ck_assert_uint_eq(bench_sum(&bench, LIVE), bytes);
	}
}

TEST(a_full_table_keeps_fewer_blocks_without_bias)
{
	const uint64_t count = 20000, size = 100, memory = 256 * KIB;
	size_t kept = 0;

	BENCH(bench, memory);
	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_HEAP, 8, GIB);
	for (uint64_t i = 1; i <= count; i++)
		bench_block(&bench, RAW_ALLOC, i % 8 ? RAW_BLOCK_HEAP : RAW_BLOCK_MAPPING, i * KIB,
			    size);
	ck_assert(bench_says(&bench, "outgrew its 256 KiB, so live is sampled at a lower rate"));
	ck_assert_uint_eq(bench_sum(&bench, ALLOC), GIB + count * size);
	expect_estimate(bench_sum(&bench, LIVE) - GIB, count * size, 32 * size);

	uint64_t frees = bench.time;

	for (uint64_t i = 1; i <= count; i++)
		bench_block(&bench, RAW_FREE, i % 8 ? RAW_BLOCK_HEAP : RAW_BLOCK_MAPPING, i * KIB,
			    size);
	ck_assert_uint_eq(bench_sum(&bench, LIVE), GIB);

	const union tables *rows = bench_push(&bench);

	vec_for_each(row, &rows->samples)
		kept += row->time > frees;
	ck_assert_uint_le(kept * sizeof(struct interval), memory);
	/* With room again, it is exact again. */
	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_HEAP, 16, 1);
	ck_assert_uint_eq(bench_sum(&bench, LIVE), GIB + 1);
}

TEST(growth_that_live_does_not_explain_is_told)
{
	BENCH(bench, 0);

	bench_exec(&bench, true);
	/* The reading comes first, and the memory stays resident after the free. */
	bench_reading(&bench, 100 * MIB);
	bench_block(&bench, RAW_ALLOC, RAW_BLOCK_HEAP, 0x1000, 90 * MIB);
	bench_block(&bench, RAW_FREE, RAW_BLOCK_HEAP, 0x1000, 0);
	bench_reading(&bench, 100 * MIB);
	bench_reading(&bench, 200 * MIB);
	ck_assert(!bench_says(&bench, "grew"));
	bench_add(&bench, RAW_EXIT);
	ck_assert(bench_says(&bench, "server grew by 200 MiB, of which live explains 90"));
}

TEST(a_program_that_never_loads_the_library_is_told_while_it_runs)
{
	BENCH(bench, 0);

	bench_exec(&bench, false);
	bench_reading(&bench, MIB);
	ck_assert(!bench_says(&bench, "missing"));
	bench.time += 5 * SEC;
	bench_reading(&bench, MIB);
	ck_assert(bench_says(&bench, "The allocations of server are missing"));
}

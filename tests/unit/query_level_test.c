// SPDX-License-Identifier: GPL-2.0-or-later
/* Live memory against a list of blocks, each with the times of its allocation and its free. */
#include "query/level.h"
#include "query/scan/steps.h"
#include "query/tree/tables.h"
#include "query/views/summary.h"
#include "sketch.h"
#include "unit.h"

enum {
	NAMES = 4,
	STEPS = 7
};

static const char *const names[NAMES] = { "cache", "buffer", "node", "text" };

struct block {
	uint64_t size, allocated, freed;
	uint32_t thread, name;
};

struct heap {
	struct sketch sketch;
	VEC(struct block) blocks;
	uint64_t seed;
};

static void heap_add_row(struct heap *heap, const struct block *block, uint8_t flags)
{
	AUTO_FREE char *stack =
		mem_printf("main;f%u;%s", (unsigned)block->size % 19, names[block->name]);

	sketch_add(&heap->sketch, stack,
		   (struct sample_row){ .time = heap->sketch.time,
					.weight = block->size,
					.thread = block->thread,
					.event = SKETCH_LIVE,
					.flags = flags });
}

static void heap_grow(struct heap *heap, unsigned steps)
{
	for (; steps--; heap->sketch.time += unit_random(&heap->seed) % 3) {
		uint64_t random = unit_random(&heap->seed) >> 8;
		struct block *old =
			heap->blocks.count ? &heap->blocks.at[random % heap->blocks.count] : NULL;

		if (old && old->freed == UINT64_MAX) {
			old->freed = heap->sketch.time;
			heap_add_row(heap, old, SAMPLE_FREED);
			continue;
		}
		vec_push(&heap->blocks,
			 (struct block){ 1 + random % 1000, heap->sketch.time, UINT64_MAX,
					 1 + (random >> 20) % 4, (random >> 30) % NAMES });
		heap_add_row(heap, &heap->blocks.at[heap->blocks.count - 1], 0);
	}
	heap->sketch.time++;
	sketch_flush(&heap->sketch);
}

static void heap_start_segment(struct heap *heap)
{
	sketch_start_segment(&heap->sketch);
	vec_for_each(block, &heap->blocks)
		if (block->freed == UINT64_MAX)
			heap_add_row(heap, block, SAMPLE_CONTINUED);
}

/* After all that happened at that time. A `name` of NAMES is all. */
static uint64_t heap_level(const struct heap *heap, uint64_t time, bool odd_threads, uint32_t name)
{
	uint64_t level = 0;

	vec_for_each(block, &heap->blocks)
		if (block->allocated <= time && time < block->freed &&
		    (!odd_threads || block->thread % 2) && (name == NAMES || block->name == name))
			level += block->size;
	return level;
}

static void heap_check_history(const struct heap *heap, const struct query *query, bool odd_threads)
{
	uint64_t length = query->profile->end / STEPS, wanted[STEPS] = { 0 }, series[STEPS];
	uint64_t peak = 0, peak_time = 0, time, level;

	for (time = 0; time <= query->profile->end; time++) {
		level = heap_level(heap, time, odd_threads, NAMES);
		peak_time = level > peak ? time : peak_time;
		peak = MAX(peak, level);
		if (time < length * STEPS)
			wanted[time / length] = MAX(wanted[time / length], level);
	}
	ck_assert(level_peak(query, &time, &level));
	ck_assert_uint_eq(level, peak);
	ck_assert_uint_eq(time, peak_time);
	ck_assert(level_series(query, (struct window){ 0, length * STEPS }, series, STEPS));
	ck_assert_mem_eq(series, wanted, sizeof(series));
}

static void heap_check_trends(const struct heap *heap, struct query query, bool odd_threads)
{
	query.extras.trends = true;

	AUTO_TREE tree = tree_build(&query, TREE_RANKING);
	AUTO_SHEET sheet = ranking_sheet(tree);
	struct steps steps = { .window = query_window(&query), .count = TREND_STEPS };

	vec_for_each(label, &tree->labels) {
		if (label->role == LABEL_CODE)
			ck_assert_int_eq(!sketch_row(sheet, label->name),
					 !label->total[SIDE_NOW].weight);
		for (uint32_t name = 0; name < NAMES; name++)
			for (size_t step = 0;
			     !strcmp(label->name, names[name]) && step < TREND_STEPS; step++)
				ck_assert_uint_eq(
					label->trend[step],
					heap_level(heap,
						   sub_or_zero(steps_edge(&steps, step + 1), 1),
						   odd_threads, name));
	}
}

static void heap_check(struct heap *heap, const struct profile *profile)
{
	for (unsigned i = 0; i < 12; i++) {
		/* The first is the end, and the second the start of the newest segment. */
		uint64_t to = i < 2 ? i * profile->segments.at[profile->segments.count - 1]->start
				    : 1 + unit_random(&heap->seed) % profile->end;
		AUTO_FILTER filter = { .from = to / 2, .to = to, .event = SKETCH_LIVE + 1 };
		struct query query = { .profile = profile, .filter = &filter };
		uint64_t time = to ? to - 1 : profile->end;
		struct summary summary;

		ck_assert(i % 3 || filter_add(&filter, FILTER_PID, "10", NULL));

		AUTO_SHEET sheet = views[0].build(&query);

		ck_assert(summary_build(&summary, &query));
		ck_assert_uint_eq(summary.weight, heap_level(heap, time, !(i % 3), NAMES));
		for (uint32_t name = 0; name < NAMES; name++)
			ck_assert_uint_eq(
				sketch_row(sheet, names[name])
					? sketch_cell(sheet, names[name], "self_weight").count
					: 0,
				heap_level(heap, time, !(i % 3), name));
		heap_check_trends(heap, query, !(i % 3));
		if (i < 2)
			heap_check_history(heap, &query, !(i % 3));
	}
}

TEST(a_level_is_that_of_the_blocks_at_the_end_of_the_window)
{
	struct heap heap = { .sketch.all_events = true, .seed = 5 };
	struct swapped_sketch copy;

	for (unsigned round = 0; round < 9; round++) {
		if (round % 3 != 1)
			heap_start_segment(&heap);
		heap_grow(&heap, 50);
		heap_check(&heap, &heap.sketch.profile);
	}
	swapped_sketch_init(&copy, &heap.sketch.profile);
	heap_check(&heap, &copy.profile);
	swapped_sketch_deinit(&copy);
	sketch_deinit(&heap.sketch);
	vec_free(&heap.blocks);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* The sampled blocks and mappings that are not yet freed, by process, within a limit of memory. */
#include "resolve/live_blocks.h"

#include "preload/draw.h"

/* Roughly what a process's threads and mappings take, which its blocks keep after it has ended. */
#define ENDED_PROCESS_SIZE (8 * KIB)

static void heap_destroy(struct heap *heap)
{
	vec_free(&heap->blocks);
	vec_free(&heap->ranges);
	free(heap);
}

void live_blocks_deinit(struct live_blocks *live)
{
	map_for_each(slot, &live->heaps)
		heap_destroy(slot->pointer);
	map_deinit(&live->heaps);
	intervals_deinit(&live->open);
}

struct heap *live_blocks_heap(struct live_blocks *live, const struct process *process)
{
	struct heap *heap = map_get_pointer(&live->heaps, process->row.serial);

	if (!heap) {
		heap = mem_new(struct heap);
		heap->serial = process->row.serial;
		map_put_pointer(&live->heaps, heap->serial, heap);
	}
	return heap;
}

static void live_blocks_forget(struct live_blocks *live, struct heap *heap)
{
	live->ended -= heap->has_ended;
	map_remove(&live->heaps, heap->serial);
	heap_destroy(heap);
}

static void heap_free_block(struct live_blocks *live, struct heap *heap, uint64_t key,
			    const struct activity *activity)
{
	const struct interval *block = intervals_find(&live->open, key);
	uint64_t last = heap->blocks.at[--heap->blocks.count];

	heap->blocks.at[block->detail] = last;
	intervals_find(&live->open, last)->detail = block->detail;
	heap->allocated -= block->weight;
	intervals_close(&live->open, key, activity->segment, activity->time, 0);
}

/* The index of the first range that ends after the address. */
static size_t heap_find_range(const struct heap *heap, uint64_t address)
{
	size_t low = 0, high = heap->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (heap->ranges.at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void heap_insert_range(struct live_blocks *live, struct heap *heap, size_t index,
			      struct live_range range)
{
	vec_push(&heap->ranges, range);
	memmove(heap->ranges.at + index + 1, heap->ranges.at + index,
		(heap->ranges.count - 1 - index) * sizeof(range));
	heap->ranges.at[index] = range;
	live->ranges++;
}

/* What is left of a mapping keeps its share of the weight. */
static void heap_shrink_mapping(struct live_blocks *live, struct heap *heap, uint64_t key,
				uint64_t bytes, const struct activity *activity)
{
	struct interval *mapping = intervals_find(&live->open, key);
	uint64_t weight = mul_div(mapping->weight, mapping->detail - bytes, mapping->detail);

	heap->mapped -= mapping->weight - weight;
	mapping->detail -= bytes;
	if (mapping->detail)
		intervals_reweigh(&live->open, mapping, activity->segment, activity->time, weight);
	else
		intervals_close(&live->open, key, activity->segment, activity->time, 0);
}

/* Leaves alone the mappings that were made after the raw time `before`. */
static void heap_unmap(struct live_blocks *live, struct heap *heap, uint64_t start, uint64_t end,
		       uint64_t before, const struct activity *activity)
{
	for (size_t i = heap_find_range(heap, start);
	     start < end && i < heap->ranges.count && heap->ranges.at[i].start < end;) {
		struct live_range old = heap->ranges.at[i];

		if (intervals_find(&live->open, old.key)->raw_began > before) {
			i++;
			continue;
		}
		heap_shrink_mapping(live, heap, old.key, MIN(old.end, end) - MAX(old.start, start),
				    activity);
		vec_remove(&heap->ranges, i, 1);
		live->ranges--;
		if (old.start < start)
			heap_insert_range(live, heap, i++,
					  (struct live_range){ old.start, start, old.key });
		if (old.end > end)
			heap_insert_range(live, heap, i++,
					  (struct live_range){ end, old.end, old.key });
	}
}

static void heap_add(struct live_blocks *live, struct heap *heap, uint64_t key,
		     const struct activity *activity)
{
	struct raw_event event = *activity->event;
	struct raw_sample *sample = &event.sample;
	struct activity drawn = *activity;

	drawn.event = &event;
	sample->weight = draw_again(&live->random, live->threshold, sample->weight);
	if (!sample->weight)
		return;

	struct interval *interval = intervals_open(&live->open, key, &drawn);

	if (sample->block == RAW_BLOCK_MAPPING) {
		interval->detail = sample->size;
		heap->mapped += sample->weight;
		heap_insert_range(live, heap, heap_find_range(heap, sample->subject),
				  (struct live_range){ sample->subject,
						       sample->subject + sample->size, key });
	} else {
		interval->detail = heap->blocks.count;
		heap->allocated += sample->weight;
		vec_push(&heap->blocks, key);
	}
	heap->peak_allocated = MAX(heap->peak_allocated, heap->allocated);
	heap->peak = MAX(heap->peak, heap->allocated + heap->mapped);
}

/*
 * A free has the time at which it began, and may be reported after another thread has been given
 * the same address. An allocation replaces whatever had its address, whose free was missed.
 */
void live_blocks_apply(struct live_blocks *live, const struct activity *activity)
{
	const struct raw_event *event = activity->event;
	const struct raw_sample *sample = &event->sample;
	struct heap *heap = live_blocks_heap(live, activity->thread->process);
	uint64_t before = event->kind == RAW_FREE ? event->time : UINT64_MAX, key;

	if (sample->block == RAW_BLOCK_MAPPING) {
		key = map_mix(0, ++live->mappings);
		heap_unmap(live, heap, sample->subject, sample->subject + sample->size, before,
			   activity);
	} else {
		key = map_mix(heap->serial, sample->subject);

		const struct interval *old = intervals_find(&live->open, key);

		if (old && old->raw_began <= before)
			heap_free_block(live, heap, key, activity);
	}
	if (event->kind == RAW_ALLOC)
		heap_add(live, heap, key, activity);
}

void live_blocks_clear(struct live_blocks *live, const struct activity *activity)
{
	struct heap *heap = live_blocks_heap(live, activity->thread->process);

	while (heap->blocks.count)
		heap_free_block(live, heap, heap->blocks.at[heap->blocks.count - 1], activity);
	heap_unmap(live, heap, 0, UINT64_MAX, UINT64_MAX, activity);
	live_blocks_forget(live, heap);
}

static bool heap_is_over(const struct heap *heap)
{
	return heap->has_ended && !heap->blocks.count && !heap->ranges.count;
}

void live_blocks_end(struct live_blocks *live, const struct process *process)
{
	struct heap *heap = live_blocks_heap(live, process);

	live->ended += !heap->has_ended;
	heap->has_ended = true;
	if (heap_is_over(heap))
		live_blocks_forget(live, heap);
}

static size_t live_blocks_size(const struct live_blocks *live)
{
	return live->open.size + 2 * sizeof(uint64_t) * live->open.open.count +
	       2 * sizeof(struct live_range) * live->ranges + ENDED_PROCESS_SIZE * live->ended;
}

/* Draws for an interval, and returns whether it stays. Either way the level changes at once. */
static bool interval_thin(struct live_blocks *live, struct interval *interval, uint64_t *total,
			  const struct activity *activity)
{
	uint64_t weight = draw_again(&live->random, live->threshold, interval->weight);

	if (weight) {
		*total += weight - interval->weight;
		intervals_reweigh(&live->open, interval, activity->segment, activity->time, weight);
	}
	return weight;
}

static void heap_thin(struct live_blocks *live, struct heap *heap, const struct activity *activity)
{
	size_t kept = 0;

	for (size_t i = heap->blocks.count; i--;)
		if (!interval_thin(live, intervals_find(&live->open, heap->blocks.at[i]),
				   &heap->allocated, activity))
			heap_free_block(live, heap, heap->blocks.at[i], activity);
	/* For a mapping's later parts, the first has decided already. */
	vec_for_each(range, &heap->ranges) {
		struct interval *mapping = intervals_find(&live->open, range->key);

		if (mapping && interval_thin(live, mapping, &heap->mapped, activity))
			heap->ranges.at[kept++] = *range;
		else if (mapping)
			heap_shrink_mapping(live, heap, range->key, mapping->detail, activity);
	}
	live->ranges -= heap->ranges.count - kept;
	heap->ranges.count = kept;
}

static void live_blocks_thin(struct live_blocks *live, const struct activity *activity)
{
	VEC(struct heap *) over = { 0 };
	uint64_t least = UINT64_MAX / 4;

	map_for_each(slot, &live->open.open)
		least = MIN(least, ((const struct interval *)slot->pointer)->weight);
	live->threshold = 2 * CLAMP(live->threshold, MAX(least, 1), UINT64_MAX / 4);
	map_for_each(slot, &live->heaps) {
		heap_thin(live, slot->pointer, activity);
		if (heap_is_over(slot->pointer))
			vec_push(&over, slot->pointer);
	}
	vec_for_each(heap, &over)
		live_blocks_forget(live, *heap);
	vec_free(&over);
}

bool live_blocks_fit(struct live_blocks *live, const struct activity *activity, size_t memory)
{
	size_t size = live_blocks_size(live);

	if (size < memory / 8)
		live->threshold = 0;
	if (size <= memory)
		return false;
	/* Each round doubles the threshold. One deep stack alone may be too much, and stays. */
	for (unsigned round = 0;
	     round < 64 && live->open.open.count > 1 && live_blocks_size(live) > memory / 4 * 3;
	     round++)
		live_blocks_thin(live, activity);
	return live->threshold;
}

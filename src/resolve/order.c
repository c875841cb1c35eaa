// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/order.h"

struct order_batch {
	struct raw_batch *batch;
	size_t runs;
};

static bool run_before(const struct order_run *a, const struct order_run *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void order_add_run(struct order *order, struct order_run run)
{
	size_t at = order->heap.count;

	vec_push(&order->heap, run);
	for (; at && run_before(&run, &order->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
		order->heap.at[at] = order->heap.at[(at - 1) / 2];
	order->heap.at[at] = run;
}

static void order_replace_top(struct order *order, struct order_run run)
{
	struct order_run *heap = order->heap.at;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < order->heap.count; at = child) {
		if (child + 1 < order->heap.count && run_before(&heap[child + 1], &heap[child]))
			child++;
		if (!run_before(&heap[child], &run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static void order_retire(struct order *order, struct raw_batch *batch)
{
	batch->next = order->spent;
	order->spent = batch;
}

void order_push(struct order *order, struct raw_batch *batch)
{
	if (!batch->events.count) {
		order_retire(order, batch);
		return;
	}

	struct raw_event **next = batch->events.at, **end = next + batch->events.count;
	struct order_batch *owner = mem_new(struct order_batch);

	owner->batch = batch;
	do {
		struct raw_event **first = next++;

		while (next < end && next[0]->time >= next[-1]->time)
			next++;
		owner->runs++;
		order_add_run(order, (struct order_run){ (*first)->time, order->arrivals++, first,
							 next, owner });
	} while (next < end);
}

struct raw_event *order_next(struct order *order, uint64_t watermark)
{
	if (!order->heap.count || order->heap.at[0].time > watermark)
		return NULL;

	struct order_run run = order->heap.at[0];
	struct raw_event *event = *run.next++;

	if (run.next < run.end) {
		run.time = (*run.next)->time;
	} else {
		if (!--run.owner->runs) {
			order_retire(order, run.owner->batch);
			free(run.owner);
		}
		run = order->heap.at[--order->heap.count];
	}
	order_replace_top(order, run);
	return event;
}

struct raw_batch *order_take_spent(struct order *order)
{
	struct raw_batch *batch = order->spent;

	if (batch)
		order->spent = batch->next;
	return batch;
}

void order_deinit(struct order *order)
{
	vec_for_each(run, &order->heap) {
		if (!--run->owner->runs) {
			order_retire(order, run->owner->batch);
			free(run->owner);
		}
	}
	for (struct raw_batch *batch; (batch = order_take_spent(order));)
		raw_batch_destroy(batch);
	vec_free(&order->heap);
}

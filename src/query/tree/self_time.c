// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/self_time.h"

/* A call that has ended, and whose caller has not. */
struct inner_call {
	uint64_t middle, weight;
	uint16_t depth;
};

struct inner_calls {
	VEC(struct inner_call) calls;
};

uint64_t self_times_add(struct self_times *times, const struct whole_interval *call)
{
	struct inner_calls *inner = map_get_pointer(&times->threads, call->serial);
	uint64_t weight = call->weight;

	if (!inner && !call->slice.depth)
		return weight;
	if (!inner) {
		inner = mem_new(struct inner_calls);
		map_put_pointer(&times->threads, call->serial, inner);
	}
	/* The filter may have dropped a caller, so a deeper call need not lie in this one. */
	for (; inner->calls.count; inner->calls.count--) {
		const struct inner_call *last = &inner->calls.at[inner->calls.count - 1];

		if (last->depth <= call->slice.depth || last->middle < call->start ||
		    last->middle > call->start + call->duration)
			break;
		weight = sub_or_zero(weight, last->weight);
	}
	if (call->slice.depth)
		vec_push(&inner->calls, (struct inner_call){ call->start + call->duration / 2,
							     call->weight, call->slice.depth });
	return weight;
}

void self_times_deinit(struct self_times *times)
{
	map_for_each(slot, &times->threads) {
		vec_free(&((struct inner_calls *)slot->pointer)->calls);
		free(slot->pointer);
	}
	map_deinit(&times->threads);
}

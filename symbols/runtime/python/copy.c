// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the frames that the kernel module or the preloaded library copied at the sample itself. */
#include "symbols/runtime/python/copy.h"

#include "preload/abi.h"

bool python_copy_thread(const void *runs, size_t size, uint64_t *state)
{
	struct cursor first = cursor_over(runs, size);
	bool is_thread = cursor_u32(&first) == PRELOAD_NODE_THREAD;

	cursor_take(&first, sizeof(uint32_t));
	*state = cursor_u64(&first);
	return is_thread;
}

static bool runs_find(struct cursor *runs, uint64_t address, void *into, size_t size)
{
	for (struct cursor next = *runs; next.left; *runs = next) {
		cursor_take(&next, offsetof(struct sampletop_run, size));

		struct cursor node = cursor_split(&next, cursor_u32(&next));
		uint64_t start = cursor_u64(&node);

		cursor_take(&node, address - start);

		const void *bytes = cursor_take(&node, size);

		if (bytes && !node.failed) {
			memcpy(into, bytes, size);
			return true;
		}
	}
	return false;
}

/* Nodes are mostly read in the order in which they were copied. */
bool python_copy_read(struct python_copy *copy, uint64_t address, void *into, size_t size)
{
	if (runs_find(&copy->rest, address, into, size))
		return true;
	copy->rest = copy->all;
	return runs_find(&copy->rest, address, into, size);
}

static size_t copy_read_ranges(struct memory *memory, const struct memory_range *ranges,
			       size_t count)
{
	struct python_copy *copy = CONTAINER_OF(memory, struct python_copy, memory);

	for (size_t i = 0; i < count; i++)
		if (!python_copy_read(copy, ranges[i].address, ranges[i].into, ranges[i].size) &&
		    !copy->live->read(copy->live, &ranges[i], 1))
			return i;
	return count;
}

void python_copy_init(struct python_copy *copy, struct memory *live, const void *runs, size_t size)
{
	*copy = (struct python_copy){ .memory.read = copy_read_ranges,
				      .live = live,
				      .all = cursor_over(runs, size),
				      .rest = cursor_over(runs, size) };
}

/* The size of a node whose last field of interest is at one of these offsets. */
static uint16_t size_through(uint32_t first, uint32_t second)
{
	return (uint16_t)(MAX(first, second) / 8 * 8 + 8);
}

struct sampletop_lists python_copy_plan(const struct python_layout *layout, uint32_t tid,
					uint64_t state, uint64_t gil)
{
	const uint32_t *at = layout->at;
	bool has_cframes = layout->minor == 11 || layout->minor == 12;
	struct sampletop_lists plan = { .tid = tid };

	plan.lists[0] = (struct sampletop_list){
		.address = state,
		.size = size_through(at[PY_THREAD_ID], at[PY_THREAD_FRAME]),
		.next = SAMPLETOP_NO_NEXT,
	};
	plan.lists[1] = (struct sampletop_list){
		.address = gil,
		.size = size_through(at[PY_GIL_HOLDER], at[PY_GIL_LOCKED]),
		.next = SAMPLETOP_NO_NEXT,
	};
	plan.lists[2] = (struct sampletop_list){
		.address = has_cframes ? state : 0,
		.hops = { (uint16_t)at[PY_THREAD_FRAME] },
		.nr_hops = 1,
		.size = size_through(at[PY_CFRAME_FRAME], at[PY_CFRAME_PREVIOUS]),
		.next = (uint16_t)at[PY_CFRAME_PREVIOUS],
	};
	plan.lists[3] = (struct sampletop_list){
		.address = state,
		.hops = { (uint16_t)at[PY_THREAD_FRAME], (uint16_t)at[PY_CFRAME_FRAME] },
		.nr_hops = has_cframes ? 2 : 1,
		.size = size_through(at[PY_FRAME_INSTRUCTION], at[PY_FRAME_OWNER]),
		.next = (uint16_t)at[PY_FRAME_PREVIOUS],
		.side = (uint16_t)at[PY_FRAME_CODE],
		.side_size = size_through(at[PY_CODE_LINES], at[PY_CODE_BYTECODE]),
	};
	return plan;
}

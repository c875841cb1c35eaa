// SPDX-License-Identifier: GPL-2.0-or-later
/* Copies linked lists out of a sampled thread's memory: the frames of an interpreter. */
#include <linux/capability.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "arch.h"
#include "lists.h"

/* Threads share a slot by their id, and the latest to be set has it. */
#define SLOTS 512
#define COPY_MAX_BYTES SZ_128K

static bool list_is_valid(const struct sampletop_list *list)
{
	return list->nr_hops <= ARRAY_SIZE(list->hops) && !(list->size % 8) &&
	       !(list->side_size % 8) && list->size <= SAMPLETOP_MAX_NODE_BYTES &&
	       list->side_size <= SAMPLETOP_MAX_NODE_BYTES && !list->reserved;
}

int st_lists_set(struct st_context *ctx, union st_argument *arg)
{
	struct sampletop_lists *slots = ctx->lists;

	/* This reads any address, which CAP_PERFMON alone does not allow. */
	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (!arg->lists.tid || arg->lists.reserved ||
	    ctx->config.user_stack != SAMPLETOP_STACK_BYTES)
		return -EINVAL;
	for (int i = 0; i < SAMPLETOP_MAX_LISTS; i++)
		if (!list_is_valid(&arg->lists.lists[i]))
			return -EINVAL;
	if (!slots)
		slots = kvcalloc(SLOTS, sizeof(*slots), GFP_KERNEL_ACCOUNT);
	if (!slots)
		return -ENOMEM;
	/* A tick may see this half written, and then only copies the wrong bytes of its task. */
	data_race(slots[arg->lists.tid % SLOTS] = arg->lists);
	smp_store_release(&ctx->lists, slots);
	return 0;
}

/* The low bits of a pointer may be tags. 0 if it cannot be read. */
static unsigned long read_pointer(unsigned long address)
{
	u64 pointer;

	return st_arch_read_user(&pointer, address, sizeof(pointer)) ? pointer & ~7UL : 0;
}

static bool copy_node(u8 **next, u8 *end, unsigned long address, u32 size)
{
	struct sampletop_run *run = (void *)*next;
	u64 *words = (u64 *)(run + 1);

	if (end - *next < (long)(sizeof(*run) + sizeof(*words) + size) ||
	    !st_arch_read_user(words + 1, address, size))
		return false;
	*run = (struct sampletop_run){ SAMPLETOP_RUN_NODE, sizeof(*words) + size };
	words[0] = address;
	*next = (u8 *)(words + 1) + size;
	return true;
}

/* Each node takes room, so a list with a loop ends too. */
static u8 *copy_list(const struct sampletop_list *list, u8 *next, u8 *end)
{
	unsigned long node = list->address, last_side = 0;

	for (int i = 0; node && i < list->nr_hops; i++)
		node = read_pointer(node + list->hops[i]);
	while (node && list->size && copy_node(&next, end, node, list->size)) {
		unsigned long side = list->side_size ? read_pointer(node + list->side) : 0;

		if (side && side != last_side && !copy_node(&next, end, side, list->side_size))
			break;
		last_side = side;
		node = list->next == SAMPLETOP_NO_NEXT ? 0 : read_pointer(node + list->next);
	}
	return next;
}

u8 *st_lists_copy(const struct st_context *ctx, u32 tid, u8 *next, u8 *end)
{
	const struct sampletop_lists *slots = smp_load_acquire(&ctx->lists);

	if (!slots || !tid || READ_ONCE(slots[tid % SLOTS].tid) != tid)
		return next;
	end = min(end, next + COPY_MAX_BYTES);
	for (int i = 0; i < SAMPLETOP_MAX_LISTS; i++) {
		struct sampletop_list list = data_race(slots[tid % SLOTS].lists[i]);

		barrier(); /* what is checked is what is used */
		if (list_is_valid(&list))
			next = copy_list(&list, next, end);
	}
	return next;
}

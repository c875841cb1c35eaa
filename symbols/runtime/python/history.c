// SPDX-License-Identifier: GPL-2.0-or-later
/* The Python stacks that a process is known to have had, to repair frames that were read late. */
#include "symbols/runtime/python/history.h"

enum {
	NODES_MAX = 1 << 16,
	VISITS_MAX = 4096
};

struct node {
	struct python_frame frame;
	uint32_t caller_offset;
	size_t depth;
	uint64_t functions; /* a hash of those on its path */
	const struct node *caller, *next;
};

void python_history_deinit(struct python_history *history)
{
	map_deinit(&history->nodes);
	map_deinit(&history->by_address);
	arena_deinit(&history->arena);
	*history = (struct python_history){ 0 };
}

void python_history_add(struct python_history *history, const struct python_snapshot *snapshot)
{
	const struct node *caller = NULL;

	if (history->nodes.count > NODES_MAX)
		python_history_deinit(history);
	for (size_t i = snapshot->count; i--;) {
		const struct python_frame *frame = &snapshot->frames[i];
		uint32_t caller_offset = caller ? frame[1].offset : 0;
		uint64_t key = map_mix(map_mix((uintptr_t)caller, caller_offset),
				       map_mix(frame->address, frame->bytecode) ^
					       (uintptr_t)frame->function ^ frame->anchor);
		struct node *node = map_get_pointer(&history->nodes, key);

		if (!node) {
			node = arena_alloc(&history->arena, sizeof(*node));
			*node = (struct node){
				.frame = *frame,
				.caller_offset = caller_offset,
				.depth = snapshot->count - i,
				.functions = map_mix(caller ? caller->functions : 0,
						     (uintptr_t)frame->function),
				.caller = caller,
				.next = map_get_pointer(&history->by_address, frame->address),
			};
			map_put_pointer(&history->nodes, key, node);
			map_put_pointer(&history->by_address, frame->address, node);
		}
		caller = node;
	}
}

static bool node_fits(const struct node *node, const struct python_check *check, size_t depth,
		      uint64_t functions, bool by_register)
{
	struct python_frame frame = node->frame;
	size_t groups = 0;
	bool has_callers = !depth;

	if (!python_loop_confirms(check, check->loops.at, &frame, by_register))
		return false;
	for (; node; node = node->caller) {
		groups += node->frame.is_entry;
		has_callers |= node->depth == depth && node->functions == functions;
	}
	return has_callers &&
	       (check->is_whole ? groups == check->loops.count : groups >= check->loops.count);
}

static struct python_snapshot *node_snapshot(const struct node *node)
{
	struct python_snapshot *snapshot = mem_alloc(1, python_snapshot_size(node->depth));

	for (uint32_t offset = node->frame.offset; node; node = node->caller) {
		snapshot->frames[snapshot->count] = node->frame;
		snapshot->frames[snapshot->count++].offset = offset;
		offset = node->caller_offset;
	}
	return snapshot;
}

static const struct node *history_search(const struct python_history *history,
					 const struct python_check *check,
					 const struct python_snapshot *late, bool by_register)
{
	const struct python_loop *loop = check->loops.at;
	/* The last unchanged frame may have returned and been called again. */
	size_t depth = late ? sub_or_zero(python_snapshot_unchanged(late, check->time), 1) : 0;
	size_t visits = 0;
	const struct node *found = NULL;
	uint64_t functions = 0;

	for (size_t i = 1; i <= depth; i++)
		functions = map_mix(functions, (uintptr_t)late->frames[late->count - i].function);
	for (size_t i = 0; i < loop->word_count; i++) {
		uint64_t word = check->words.at[loop->first_word + i];

		for (const struct node *node = map_get_pointer(&history->by_address, word); node;
		     node = node->next) {
			if (++visits > VISITS_MAX)
				return NULL;
			if (!node_fits(node, check, depth, functions, by_register))
				continue;
			/* Amid a call or a return, the registers point to both frames. */
			if (by_register && found && found->caller &&
			    found->caller->functions == node->functions)
				found = NULL;
			if (by_register && found && node->caller &&
			    node->caller->functions == found->functions)
				continue;
			if (found && found->functions != node->functions)
				return NULL;
			found = node;
		}
	}
	return found;
}

struct python_snapshot *python_history_find(const struct python_history *history,
					    const struct python_check *check,
					    const struct python_snapshot *late)
{
	const struct node *found = history_search(history, check, late, true)
					   ?: history_search(history, check, late, false);

	return found ? node_snapshot(found) : NULL;
}

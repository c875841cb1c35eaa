// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The unwinder's inner loop. Nearly every frame is plain: its rule is in the cache and comes from
 * unwind information, and all that it saved is in the copy. This passes such frames with the very
 * effect of walk_by_offsets(), and stops before any other.
 *
 * Each frame tells where the next one is, so one walk would meet its misses in the CPU's cache one
 * by one. Walks therefore take turns: each asks for its frame's words, and reads them a turn later.
 */
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/walk.h"

enum {
	CACHE_LINE = 64,
	LINES_AHEAD = 4, /* a frame's saved registers, and often those of the next frame or two */
};

struct plain_walk {
	struct walk *walk;
	struct frame_list *list;
	/* The region of the last frame, a copy of it, and its module's rule_cache_base(). */
	const struct region *in;
	struct region region;
	uint64_t key_base;
	/* The piece of the copy that holds the stack pointer. */
	struct stack_piece piece;
	size_t piece_at;
	/* The frame whose words have been asked for. */
	const struct shape *shape;
	uint64_t cfa;
};

/* False unless the address is in a region whose frames need no more than a rule. */
static bool plain_enter_region(struct plain_walk *plain, uint64_t address)
{
	const struct space *space = plain->walk->space;
	const struct region *region = plain->walk->region;

	if (!region || address < region->start || address >= region->end)
		region = space_find(space, address);
	if (!region || !region->module)
		return false;
	for (size_t i = 0; i < space->runtime_count; i++) {
		const struct runtime *runtime = space->runtimes[i];

		if (runtime->ops->step && !runtime->ops->steps_without_rule &&
		    runtime->file == region->module)
			return false;
	}
	plain->in = region;
	plain->region = *region;
	plain->key_base = rule_cache_base(region->module->info.serial);
	return true;
}

/* Lists the frame that the walk is in, and asks for its words. False if it is not plain. */
static inline bool plain_ask(struct plain_walk *plain, const struct rule_cache *rules,
			     unsigned sp_number, size_t most)
{
	struct walk *walk = plain->walk;
	struct frame_list *list = plain->list;
	uint64_t address = walk->regs.pc - !walk->interrupted, sp = walk->regs.value[sp_number];

	if (list->count >= most)
		return false;
	if (address - plain->region.start >= plain->region.end - plain->region.start &&
	    !plain_enter_region(plain, address))
		return false;

	uint64_t offset = address - plain->region.bias;
	const struct cached_rule *cached =
		rule_cache_find(rules, rule_cache_key(plain->key_base, offset, !walk->interrupted));
	const struct shape *shape = &rules->shapes.at[cached ? cached->shape : 0];

	if (!shape->is_plain || !(walk->regs.valid >> shape->rule.cfa_register & 1))
		return false;

	uint64_t cfa = walk->regs.value[shape->rule.cfa_register] + (uint64_t)cached->cfa_offset;
	uint64_t low = cfa - plain->piece.address + (uint64_t)shape->lowest;
	uint64_t end = cfa - plain->piece.address + (uint64_t)shape->highest + 8;

	if (cfa < sp + 1 || low >= plain->piece.size || end > plain->piece.size)
		return false;
	for (size_t i = 0; i < LINES_AHEAD; i++)
		__builtin_prefetch(walk->stack.bytes + plain->piece_at + low + CACHE_LINE * i);
	walk->stack.used = MAX(walk->stack.used, plain->piece_at + end);
	frame_list_add(list, (struct frame){ plain->region.module, offset }, sp);
	plain->shape = shape;
	plain->cfa = cfa;
	return true;
}

/* Moves to the caller of the frame that was asked for. */
static inline void plain_return(const struct plain_walk *plain, const struct rule_cache *rules,
				const struct architecture *arch)
{
	struct walk *walk = plain->walk;
	const struct shape *shape = plain->shape;
	const uint8_t *bytes = walk->stack.bytes + plain->piece_at;
	uint64_t cfa = plain->cfa, inside = cfa - plain->piece.address, pc;
	uint64_t *values = walk->regs.value;

	memcpy(&pc, bytes + (inside + (uint64_t)shape->return_offset), 8);
#pragma GCC unroll 7
	for (size_t i = 0; i < SHAPE_USUAL_SAVES; i++)
		memcpy(&values[shape->numbers[i]], bytes + (inside + (uint64_t)shape->offsets[i]),
		       8);
	for (size_t i = SHAPE_USUAL_SAVES; i < shape->save_count; i++)
		memcpy(&values[shape->numbers[i]], bytes + (inside + (uint64_t)shape->offsets[i]),
		       8);
	walk->regs.pc = values[arch->return_address] = pc & arch->code_mask;
	values[arch->sp] = cfa;
	walk->regs.valid =
		((walk->regs.valid | shape->rule.saved) & arch->preserved) | 1u << arch->sp;
	walk->region = plain->in;
	walk->return_slot = cfa + (uint64_t)shape->return_offset;
	walk->stack.missed = false;
	walk->interrupted = false;
	pc = walk->regs.pc - 1 - plain->region.bias;
	__builtin_prefetch(rule_cache_set(rules, rule_cache_key(plain->key_base, pc, true)));
}

static bool plain_start(struct plain_walk *plain, struct walk *walk, struct frame_list *list)
{
	const struct stack_copy *stack = &walk->stack;
	uint64_t sp = walk->regs.value[walk->arch->sp];

	if (walk->sp_is_loose || walk->unwinder->is_stepwise)
		return false;
	for (size_t i = 0, at = 0; i < stack->piece_count; at += stack->pieces[i++].size) {
		if (sp - stack->pieces[i].address < stack->pieces[i].size) {
			*plain = (struct plain_walk){ walk, list, .piece = stack->pieces[i],
						      .piece_at = at };
			return true;
		}
	}
	return false;
}

void walks_pass_plain_frames(struct walk *const *walks, struct frame_list *const *lists,
			     size_t count, size_t most)
{
	const struct architecture arch = *walks[0]->arch;
	const struct rule_cache rules = walks[0]->unwinder->rules;
	struct plain_walk plains[UNWIND_GROUP_MAX];
	size_t going = 0;

	for (size_t i = 0; i < count; i++)
		going += plain_start(&plains[going], walks[i], lists[i]);
	while (going) {
		for (size_t i = 0; i < going;) {
			if (plain_ask(&plains[i], &rules, arch.sp, most))
				i++;
			else
				plains[i] = plains[--going];
		}
		for (size_t i = 0; i < going; i++)
			plain_return(&plains[i], &rules, &arch);
	}
}

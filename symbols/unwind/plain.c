// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The unwinder's inner loop. Nearly every frame is plain: it made a call, its rule is in the cache
 * and comes from unwind information, and all that it saved is in the copy. This passes such frames
 * with the very effect of walk_by_offsets(), and stops before any other.
 */
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/walk.h"

enum {
	CACHE_LINE = 64,
	READ_AHEAD = 1536,
};

/* The piece of the copy that holds the stack pointer. */
struct window {
	uint64_t address, size;
	size_t at; /* in the copy */
};

static struct window window_find(const struct stack_copy *stack, uint64_t sp)
{
	for (size_t i = 0, at = 0; i < stack->piece_count; at += stack->pieces[i++].size)
		if (sp - stack->pieces[i].address < stack->pieces[i].size)
			return (struct window){ stack->pieces[i].address, stack->pieces[i].size,
						at };
	return (struct window){ 0 };
}

/* The region of the address, unless its frames need more than a rule; else NULL. */
static const struct region *plain_region(const struct walk *walk, uint64_t address)
{
	const struct space *space = walk->space;
	const struct region *region = walk->region;

	if (!region || address < region->start || address >= region->end)
		region = space_find(space, address);
	if (!region || !region->module)
		return NULL;
	for (size_t i = 0; i < space->runtime_count; i++) {
		const struct runtime *runtime = space->runtimes[i];

		if (runtime->ops->step && !runtime->ops->steps_without_rule &&
		    runtime->file == region->module)
			return NULL;
	}
	return region;
}

/* Each frame tells where the next one is, so the misses in the CPU's cache would come one by one.
 */
static inline size_t read_ahead(const uint8_t *bytes, size_t fetched, size_t used, size_t size)
{
	size_t end = MIN(used + READ_AHEAD, size);

	for (fetched = MAX(fetched, used); fetched < end; fetched += CACHE_LINE)
		__builtin_prefetch(bytes + fetched, 0, 0);
	return fetched;
}

/* Returns the new count. The state is in local variables, which stores cannot alias. */
static size_t plain_pass_region(struct walk *walk, const struct region *in, struct window window,
				struct frame *frames, size_t count, size_t most)
{
	const struct architecture *arch = walk->arch;
	const struct rule_cache rules = walk->unwinder->rules;
	const struct region region = *in;
	const uint64_t base = rule_cache_base(region.module->info.serial, true) - region.bias;
	const uint64_t code_mask = arch->code_mask;
	const uint32_t preserved = arch->preserved, sp_number = arch->sp;
	const uint8_t *bytes = walk->stack.bytes + window.at;
	uint64_t *values = walk->regs.value, *sps = walk->unwinder->sps;
	uint64_t pc = walk->regs.pc, sp = values[sp_number], return_slot = 0;
	size_t first = count, used = 0, fetched = 0;
	uint32_t valid = walk->regs.valid;

	for (; count < most && pc - 1 - region.start < region.end - region.start; count++) {
		const struct cached_rule *cached = rule_cache_find(&rules, base + pc - 1);
		const struct shape *shape = &rules.shapes.at[cached ? cached->shape : 0];
		unsigned from = shape->rule.cfa_register;

		if (!shape->is_plain || !(valid >> from & 1))
			break;

		uint64_t cfa =
			(from == sp_number ? sp : values[from]) + (uint64_t)cached->cfa_offset;
		uint64_t inside = cfa - window.address;
		uint64_t low = inside + (uint64_t)shape->lowest;
		uint64_t end = inside + (uint64_t)shape->highest + 8;

		if (cfa < sp + 1 || low >= window.size || end > window.size)
			break;
		if (frames) {
			frames[count] = (struct frame){ region.module, pc - 1 - region.bias };
			sps[count] = sp;
		}
		used = MAX(used, end);
		fetched = read_ahead(bytes, fetched, used, window.size);
		memcpy(&pc, bytes + (inside + (uint64_t)shape->return_offset), 8);
#pragma GCC unroll 7
		for (size_t i = 0; i < SHAPE_USUAL_SAVES; i++)
			memcpy(&values[shape->numbers[i]],
			       bytes + (inside + (uint64_t)shape->offsets[i]), 8);
		for (size_t i = SHAPE_USUAL_SAVES; i < shape->save_count; i++)
			memcpy(&values[shape->numbers[i]],
			       bytes + (inside + (uint64_t)shape->offsets[i]), 8);
		valid = ((valid | shape->rule.saved) & preserved) | 1u << sp_number;
		return_slot = cfa + (uint64_t)shape->return_offset;
		pc &= code_mask;
		sp = cfa;
	}
	if (count == first)
		return count;
	walk->regs.pc = values[arch->return_address] = pc;
	values[sp_number] = sp;
	walk->regs.valid = valid;
	walk->region = in;
	walk->return_slot = return_slot;
	walk->stack.missed = false;
	walk->stack.used = MAX(walk->stack.used, window.at + used);
	return count;
}

void walk_plain_frames(struct walk *walk, struct frame *frames, size_t *count, size_t most)
{
	if (walk->interrupted || walk->sp_is_loose || walk->unwinder->is_stepwise)
		return;

	struct window window = window_find(&walk->stack, walk->regs.value[walk->arch->sp]);

	for (const struct region *region; (region = plain_region(walk, walk->regs.pc - 1));) {
		size_t before = *count;

		*count = plain_pass_region(walk, region, window, frames, before, most);
		if (*count == before)
			return;
	}
}

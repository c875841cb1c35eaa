// SPDX-License-Identifier: GPL-2.0-or-later
/* Puts the frames of runtimes among the native frames of a stack. */
#include "symbols/runtime/hooks.h"
#include "symbols/unwind/walk.h"

static void place(struct unwinder *unwinder, struct runtime *runtime, size_t index, uint64_t frame)
{
	if (frame && unwinder->placed.count <= STACK_MAX_FRAMES)
		vec_push(&unwinder->placed,
			 (struct placed_frame){ { &runtime->module, frame },
						(uint32_t)index,
						(uint32_t)unwinder->placed.count });
}

void runtime_place(struct runtime *runtime, struct runtime_stack *stack, size_t index,
		   uint64_t frame)
{
	place(stack->unwinder, runtime, index, frame);
}

size_t runtime_stack_find(const struct runtime_stack *stack, uint64_t address)
{
	for (size_t i = 0; stack->walk && i < stack->count; i++) {
		uint64_t top = i + 1 < stack->count
				       ? stack->sps[i + 1]
				       : stack->walk->regs.value[stack->walk->arch->sp];

		if (stack->sps[i] && address >= stack->sps[i] && address < top)
			return i;
	}
	return stack->count;
}

bool runtimes_step(struct walk *walk, const struct rule *rule, size_t index, enum stack_end *end)
{
	const struct module *module = walk->region->module;
	uint64_t address = walk->regs.pc - !walk->interrupted;

	for (size_t i = 0; i < walk->space->runtime_count; i++) {
		struct runtime *runtime = walk->space->runtimes[i];
		struct runtime_step step = { walk, address, !module, 0, GO_ON };

		if (!runtime->ops->step || (module && module != runtime->file) ||
		    (runtime->ops->steps_without_rule && rule->kind != RULE_NONE) ||
		    !runtime_lock(runtime, walk->input->time))
			continue;

		bool moved = runtime->ops->step(runtime, &step);

		pthread_mutex_unlock(&runtime->lock);
		if (index != SIZE_MAX)
			place(walk->unwinder, runtime, index, step.frame);
		*end = step.end;
		if (moved || step.frame)
			return moved;
	}
	return false;
}

void runtimes_rewind(struct unwinder *unwinder, size_t index)
{
	while (unwinder->placed.count &&
	       unwinder->placed.at[unwinder->placed.count - 1].index >= index)
		unwinder->placed.count--;
}

static int compare_placed(const void *first, const void *second)
{
	const struct placed_frame *a = first, *b = second;

	return COMPARE(a->index, b->index) ?: COMPARE(a->order, b->order);
}

/* In place, from the outermost frame inwards. What does not fit is dropped at the outer end. */
static void merge(struct unwinder *unwinder, struct unwind_result *result)
{
	const struct placed_frame *placed = unwinder->placed.at;
	size_t natives = result->count, left = unwinder->placed.count;

	for (size_t i = 1; i < left; i++) {
		if (placed[i].index < placed[i - 1].index) {
			vec_sort(&unwinder->placed, compare_placed);
			break;
		}
	}
	if (natives + left > STACK_MAX_FRAMES)
		result->end = STACK_END_TOO_DEEP;
	result->count = MIN(natives + left, STACK_MAX_FRAMES);
	while (left) {
		size_t to = natives + left - 1;
		struct frame frame = placed[left - 1].index + (size_t)1 >= natives
					     ? placed[--left].frame
					     : unwinder->frames[--natives];

		if (to < STACK_MAX_FRAMES)
			unwinder->frames[to] = frame;
	}
}

void runtimes_finish(struct unwinder *unwinder, struct space *space,
		     const struct unwind_input *input, struct walk *walk,
		     struct unwind_result *result)
{
	struct runtime_stack stack = { .input = input,
				       .space = space,
				       .walk = walk,
				       .frames = unwinder->frames,
				       .sps = unwinder->sps,
				       .count = result->count,
				       .end = result->end,
				       .unwinder = unwinder };

	if (!walk)
		memset(unwinder->sps, 0, result->count * sizeof(*unwinder->sps));
	for (size_t i = 0; i < space->runtime_count; i++) {
		struct runtime *runtime = space->runtimes[i];

		if (runtime->ops->finish && runtime_lock(runtime, input->time)) {
			runtime->ops->finish(runtime, &stack);
			pthread_mutex_unlock(&runtime->lock);
		}
	}
	result->count = stack.count;
	result->end = stack.end;
	result->flags = stack.flags;
	merge(unwinder, result);
	unwinder->placed.count = 0;
}

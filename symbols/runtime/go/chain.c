// SPDX-License-Identifier: GPL-2.0-or-later
/* Go's frame-pointer chains. */
#include "symbols/runtime/go/chain.h"

#include "symbols/unwind/walk.h"

#define CODE_MAX (256 * KIB)

enum {
	/* A chain this long may have been cut by kernel.perf_event_max_stack. */
	LONG_CHAIN = 64
};

const struct go_function *go_frame_function(const struct go_process *go, struct frame frame)
{
	return frame.module == &go->binary->module ? go_table_find(go->table, frame.offset) : NULL;
}

bool go_function_is(const struct go_process *go, const struct go_function *function,
		    const char *name)
{
	return function && !strcmp(go_table_name(go->table, function->name), name);
}

bool go_function_leaves_goroutine(const struct go_process *go, const struct go_function *function)
{
	return function->flags & GO_WRITES_SP &&
	       (go_function_is(go, function, "runtime.mcall") ||
		go_function_is(go, function, "runtime.morestack"));
}

/* Where `caller` calls `callee`: its own start if it does so in several places; 0 if in none. */
static uint64_t find_call_site(struct go_process *go, const struct go_function *caller,
			       const struct go_function *callee)
{
	const struct architecture *arch = architecture_of(go->binary->layout.arch);
	uint64_t key = map_mix(caller->start, callee->start), site = 0;

	if (map_get(&go->call_sites, key))
		return map_get(&go->call_sites, key) - 1;

	size_t size = MIN(caller->size, CODE_MAX);
	AUTO_FREE uint8_t *code = mem_alloc(size + 8, 1);

	size = binary_read(go->binary, caller->start, code + 8, size);
	for (size_t end = 0; end <= size; end += MAX(go->table->quantum, 1))
		if (arch->call_target(code + end, caller->start + end) == callee->start)
			site = site ? caller->start : caller->start + end - 1;
	map_put(&go->call_sites, key, site + 1);
	return site;
}

/* For "runtime.gcBgMarkWorker.func2", the function runtime.gcBgMarkWorker; or NULL. */
static const struct go_function *find_enclosing(struct go_process *go,
						const struct go_function *closure)
{
	const char *name = go_table_name(go->table, closure->name), *dot = strrchr(name, '.');
	const struct go_function *found = map_get_pointer(&go->enclosing, closure->start);

	if (!dot || strncmp(dot, ".func", 5) != 0)
		return NULL;
	if (!found) {
		AUTO_FREE char *outer = mem_strndup(name, (size_t)(dot - name));

		found = closure;
		vec_for_each(function, &go->table->functions)
			if (found == closure && go_function_is(go, function, outer))
				found = function;
		map_put_pointer(&go->enclosing, closure->start, found);
	}
	return found == closure ? NULL : found;
}

static void push_frame(struct runtime *runtime, struct runtime_stack *stack, uint64_t offset)
{
	stack->unwinder->sps[stack->count] = 0;
	stack->frames[stack->count++] = (struct frame){ runtime->file, offset };
}

bool go_chain_add_closure_owner(struct runtime *runtime, struct runtime_stack *stack)
{
	struct go_process *go = runtime->state;
	const struct frame *last = &stack->frames[stack->count - 1];
	const struct go_function *switcher = go_frame_function(go, *last);
	const struct go_function *closure =
		stack->count > 1 ? go_frame_function(go, last[-1]) : NULL;
	const struct go_function *owner = switcher && closure ? find_enclosing(go, closure) : NULL;
	uint64_t site = owner ? find_call_site(go, owner, switcher) : 0;

	if (site && stack->count < STACK_MAX_FRAMES)
		push_frame(runtime, stack, site);
	return site;
}

/*
 * Checks the first return address beyond a switch, since the collector may have moved the
 * goroutine's stack. Before Go 1.21 the functions that switch have no frame, and the chain skips
 * their caller.
 */
static enum stack_end cross_switch(struct runtime *runtime, struct runtime_stack *stack,
				   const struct go_function *switcher, uint64_t return_address)
{
	struct go_process *go = runtime->state;
	struct call_site site = calls_find(&stack->unwinder->calls, stack->space, return_address);
	const struct go_function *called =
		site.kind == CALL_DIRECT ? go_frame_function(go, site.target) : NULL;
	uint64_t offset = stack->frames[stack->count - 1].offset;

	if (go_table_value(go->table, switcher, switcher->depths, offset))
		return called == switcher || site.kind == CALL_INDIRECT ||
				       calls_lead_to(&stack->unwinder->calls, site,
						     stack->frames[stack->count - 1])
			       ? STACK_END_COMPLETE
			       : STACK_END_NO_RULE;
	if (!called)
		return go_chain_add_closure_owner(runtime, stack) ? STACK_END_COMPLETE
								  : STACK_END_GUESSED;
	offset = find_call_site(go, called, switcher);
	if (!offset)
		return STACK_END_NO_RULE;
	push_frame(runtime, stack, offset);
	return STACK_END_COMPLETE;
}

enum stack_end go_chain_append(struct runtime *runtime, struct runtime_stack *stack,
			       struct go_chain chain)
{
	struct go_process *go = runtime->state;
	size_t before = stack->count, i = 0;
	const struct go_function *function = go_frame_function(go, stack->frames[before - 1]);
	enum stack_end end = STACK_END_COMPLETE;

	for (; function && i < chain.count && stack->count + 2 <= STACK_MAX_FRAMES; i++) {
		uint64_t address = go_chain_at(chain, i) & stack->unwinder->arch->code_mask;
		uint64_t offset = address - 1 - runtime->bias;
		enum stack_end crossed = function->flags & GO_WRITES_SP
						 ? cross_switch(runtime, stack, function, address)
						 : STACK_END_COMPLETE;

		if (crossed == STACK_END_NO_RULE)
			break;
		if (crossed == STACK_END_GUESSED)
			end = crossed;
		push_frame(runtime, stack, offset);
		function = go_table_find(go->table, offset);
		if (function &&
		    (function->flags & GO_OUTERMOST || go_function_leaves_goroutine(go, function)))
			return end;
	}
	if (function && i >= LONG_CHAIN)
		return STACK_END_TOO_DEEP;
	stack->count = before;
	return STACK_END_NO_RULE;
}

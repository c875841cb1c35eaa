// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Joins Go's system stack to the goroutine that it works for. A sample copies only the stack that
 * the thread is on, but the kernel also follows the frame pointers, which lead across the switch:
 *
 *	system stack (the copy)              goroutine's stack (the chain)
 *	leaf ... closure <- systemstack  <-  caller ... runtime.goexit
 */
#include "symbols/runtime/go/cgo.h"
#include "symbols/unwind/walk.h"

/* In walk->runtime_state: the walk has stopped where the stack was switched. */
#define AT_SWITCH 0x676f2d7377697463

static bool go_detect(const struct runtime_file *file)
{
	GElf_Shdr header;

	return image_section(file->elf, ".go.buildinfo", &header);
}

static enum runtime_status go_attach(struct runtime *runtime, const struct runtime_file *file)
{
	struct binary *binary = binary_of(runtime->file);

	binary_symbol(runtime->file, binary->layout.entry); /* reads the table */
	if (!binary->go) {
		runtime_notice(runtime,
			       "The Go of %s is older than 1.18, or its function table is unknown: "
			       "its stacks end where they leave a goroutine.",
			       file->name);
		return RUNTIME_REFUSED;
	}

	struct go_process *go = runtime->state = mem_new(struct go_process);

	go->binary = binary;
	go->table = binary->go;
	return RUNTIME_ATTACHED;
}

static void go_detach(struct runtime *runtime)
{
	struct go_process *go = runtime->state;

	go_cgo_deinit(go);
	map_deinit(&go->call_sites);
	map_deinit(&go->enclosing);
	free(go);
}

/* The leaf may not have switched yet, or have switched back: then a call to it lies on top. */
static bool step_unswitched(struct walk *walk, const struct rule *rule, struct frame frame)
{
	struct walk caller = *walk;

	if (walk_by_offsets(&caller, rule) != GO_ON ||
	    !calls_lead_to(&walk->unwinder->calls, walk_call_site(walk, caller.regs.pc), frame))
		return false;
	*walk = caller;
	return true;
}

/* A callback from C runs on the goroutine's stack, above a frame that is made to look like a call.
 */
static enum stack_end step_out_of_callback(struct runtime *runtime, struct walk *walk,
					   const struct rule *rule)
{
	const struct go_process *go = runtime->state;
	enum stack_end end = walk_by_offsets(walk, rule);
	const struct go_function *caller = go_table_find(go->table, walk->regs.pc - runtime->bias);

	walk->interrupted =
		end == GO_ON && caller && caller->start == walk->regs.pc - runtime->bias;
	return end;
}

static bool go_step(struct runtime *runtime, struct runtime_step *step)
{
	const struct go_process *go = runtime->state;
	struct walk *walk = step->walk;
	struct frame frame = { runtime->file, step->address - runtime->bias };
	const struct go_function *function =
		step->is_generated ? NULL : go_frame_function(go, frame);

	if (!function || !(function->flags & GO_WRITES_SP))
		return false;

	struct rule rule = go_table_depth_rule(go->table, walk->arch, function, frame.offset);

	if (walk->interrupted && rule.kind == RULE_OFFSETS && step_unswitched(walk, &rule, frame))
		return true;
	if (go_function_leaves_goroutine(go, function) ||
	    go_function_is(go, function, "runtime.clone")) {
		step->end = STACK_END_COMPLETE;
	} else if (go_function_is(go, function, "runtime.cgocallback") && !walk->interrupted &&
		   rule.kind == RULE_OFFSETS) {
		step->end = step_out_of_callback(runtime, walk, &rule);
	} else if (walk->input->chain_count || go_function_is(go, function, "runtime.asmcgocall")) {
		walk->runtime_state[0] = AT_SWITCH;
		step->end = STACK_END_UNCHECKED;
	} else {
		return false;
	}
	return true;
}

/* The part of the kernel's chain beyond the switch. A callee without a frame leaves that out of it.
 */
static struct go_chain chain_beyond(const struct runtime *runtime,
				    const struct runtime_stack *stack)
{
	const struct go_process *go = runtime->state;
	struct go_chain chain = { stack->input->chain, stack->input->chain_count };
	size_t first = 0;

	while (first < chain.count && go_chain_at(chain, first) != stack->walk->regs.pc)
		first++;
	if (first++ == chain.count)
		for (first = 1;
		     first < chain.count &&
		     !go_table_find(go->table, go_chain_at(chain, first) - runtime->bias);)
			first++;
	if (first >= chain.count)
		return (struct go_chain){ 0 };
	return (struct go_chain){ (const char *)chain.addresses + 8 * first, chain.count - first };
}

static void go_finish(struct runtime *runtime, struct runtime_stack *stack)
{
	const struct go_process *go = runtime->state;
	const struct walk *walk = stack->walk;

	if (!walk || walk->runtime_state[0] != AT_SWITCH || stack->end != STACK_END_UNCHECKED)
		return;

	const struct go_function *switcher = go_frame_function(go, stack->frames[stack->count - 1]);

	if (!switcher)
		return;
	stack->end = go_chain_append(runtime, stack, chain_beyond(runtime, stack));
	if (stack->end == STACK_END_NO_RULE && stack->count > 1 &&
	    go_function_is(go, switcher, "runtime.asmcgocall") &&
	    walk->regs.valid >> walk->arch->fp & 1 && !stack->space->symbols->options.offline)
		stack->end = go_cgo_append(runtime, stack, walk->regs.value[walk->arch->fp]);
	if (stack->end == STACK_END_NO_RULE)
		go_chain_add_closure_owner(runtime, stack);
}

static const struct runtime_ops go_ops = {
	.language = "Go",
	.heap = "Go's heap",
	.module = "[go]",
	.detect = go_detect,
	.attach = go_attach,
	.detach = go_detach,
	.step = go_step,
	.finish = go_finish,
	.steps_without_rule = true,
	.reads_no_memory = true,
};
RUNTIME(go_ops);

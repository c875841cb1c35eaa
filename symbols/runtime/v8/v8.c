// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Names the JavaScript frames of Node.js. V8 keeps them on the native stack, with frame pointers:
 *
 *      | return address  |
 *      | caller's fp     | <- fp
 *      | context         |    or an even number, in a frame that is not JavaScript's
 *      | closure         |
 *      | argument count  |
 *      | bytecode        |    interpreted and baseline frames only
 *      | bytecode offset |    interpreted frames only
 */
#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "symbols/runtime/runtime.h"
#include "symbols/runtime/v8/cache.h"
#include "symbols/runtime/v8/prologue.h"
#include "symbols/unwind/walk.h"

enum {
	X86_64_CLOSURE = 5, /* rdi */
	X86_64_R10 = 10,
	ARM64_CLOSURE = 1,
	ARGUMENTS_MAX = 1 << 16,
};

/* Indexes into walk->runtime_state. */
enum {
	NAMED_FP,     /* of the last frame that was named */
	UNCLAIMED_FP, /* the leaf's, if that is a builtin and no frame since has had the same */
};

struct v8 {
	struct v8_cache cache;
	struct map interpreter; /* the return addresses at which interpreted frames were found */
};

static bool v8_detect(const struct runtime_file *file)
{
	return (text_starts_with(file->name, "node") || text_starts_with(file->name, "libnode.")) &&
	       runtime_file_export(file, "v8dbg_SmiTag");
}

static enum runtime_status v8_attach(struct runtime *runtime, const struct runtime_file *file)
{
	struct v8_layout layout;
	char version[80];

	if (runtime->process.error == ESRCH)
		return RUNTIME_STARTING;
	if (!v8_layout_read(&layout, file)) {
		snprintf(version, sizeof(version), "on V8 %d.%d%s", layout.major, layout.minor,
			 layout.tagged_size == 4 ? " with compressed pointers" : "");
		return runtime_refuse_version(runtime, version, V8_KNOWN_VERSIONS);
	}

	struct v8 *v8 = mem_new(struct v8);

	v8->cache.heap = (struct v8_heap){ .memory = runtime->memory, .layout = layout };
	runtime->state = v8;
	return RUNTIME_ATTACHED;
}

static void v8_detach(struct runtime *runtime)
{
	struct v8 *v8 = runtime->state;

	v8_cache_deinit(&v8->cache);
	map_deinit(&v8->interpreter);
	free(v8);
}

static uint64_t register_value(const struct regs *regs, int number)
{
	return number >= 0 && number < 32 && regs->valid >> number & 1 ? regs->value[number] : 0;
}

/* 0 outside the copy of the stack. */
static uint64_t frame_slot(const struct walk *walk, uint64_t fp, int32_t offset)
{
	struct stack_copy stack = walk->stack;
	uint64_t value = 0;

	stack_copy_read(&stack, fp + (uint64_t)offset, &value);
	return value;
}

static struct v8_frame frame_read(const struct v8_layout *layout, const struct walk *walk,
				  uint64_t fp)
{
	struct v8_frame frame = { .time = walk->input->time };
	uint64_t closure = frame_slot(walk, fp, layout->frame_closure);

	if (v8_is_object(frame_slot(walk, fp, layout->frame_context)) && v8_is_object(closure) &&
	    frame_slot(walk, fp, layout->frame_closure - 8) < ARGUMENTS_MAX) {
		frame.closure = closure;
		frame.bytecode = frame_slot(walk, fp, layout->frame_bytecode);
	}
	return frame;
}

static uint64_t entry_frame(struct runtime *runtime, struct v8_entry *entry, uint64_t offset,
			    bool is_compiled)
{
	uint64_t key = 2 * offset + is_compiled, id = map_get(&entry->frames, key);
	struct runtime_place places[V8_INLINED_MAX];
	size_t count = 1;

	if (id)
		return id;
	if (entry->code.function)
		count = v8_code_places(&entry->code, offset, places);
	else
		places[0] = (struct runtime_place){ .function = "(regular expression)",
						    .flags = FUNCTION_LIBRARY };
	for (size_t i = 0; is_compiled && i < count; i++)
		places[i].flags |= FUNCTION_COMPILED;
	id = count ? runtime_frame(runtime, places, count) : runtime_unread_frame(runtime);
	if (id)
		map_put(&entry->frames, key, id);
	return id;
}

/*
 * The id of the interpreted frame at `fp`, or 0 if it is of another kind. `pc` is 0 if unknown.
 * `is_own_copy` if the function has its own copy of the interpreter's entry, for perf maps.
 */
static uint64_t name_interpreted(struct runtime *runtime, const struct walk *walk, uint64_t fp,
				 uint64_t pc, bool is_own_copy)
{
	struct v8 *v8 = runtime->state;
	const struct v8_layout *layout = &v8->cache.heap.layout;
	const struct regs *leaf = walk->input->regs;
	struct v8_frame frame = frame_read(layout, walk, fp);
	uint64_t saved = frame_slot(walk, fp, layout->frame_offset);

	if (!v8_is_object(frame.bytecode) || !v8_is_smi(saved) || !saved)
		return 0;

	struct v8_entry *entry = v8_cache_interpreted(&v8->cache, &frame);

	if (!entry) {
		/* Or else it is a builtin's frame, whose slots only look the same. */
		bool is_interpreted = is_own_copy || map_get(&v8->interpreter, pc) ||
				      v8_object_read(&v8->cache.heap, frame.bytecode).type ==
					      layout->type_bytecode;

		return is_interpreted ? runtime_unread_frame(runtime) : 0;
	}
	if (pc && !is_own_copy)
		map_put(&v8->interpreter, pc, 1);

	/* Offsets count from the tagged address. The frame's is saved only before a call. */
	uint64_t base = entry->code.start - frame.bytecode, offset = (saved >> 32) - base;
	uint64_t live = register_value(leaf, layout->register_offset) - base;

	if (register_value(leaf, walk->arch->fp) == fp && live < entry->code.size &&
	    register_value(leaf, layout->register_bytecode) == frame.bytecode)
		offset = live;
	return entry_frame(runtime, entry, offset < entry->code.size ? offset : 0, is_own_copy);
}

/* Moves to the caller from code that has no frame of its own at this instruction. */
static enum stack_end walk_from_edge(struct walk *walk, enum v8_edge edge)
{
	struct rule rule = walk->arch->at_entry;

	if (edge == V8_RETURN_IN_R10) {
		walk->regs.pc = register_value(&walk->regs, X86_64_R10);
		walk->regs.valid &= walk->arch->preserved | 1u << walk->arch->sp;
		walk->interrupted = false;
		return GO_ON;
	}
	if (edge == V8_HALF_BUILT)
		rule.cfa_offset += walk->arch->has_link_register ? 16 : 8;
	return walk_by_offsets(walk, &rule);
}

static bool step_generated(struct runtime *runtime, struct runtime_step *step, uint64_t fp)
{
	struct v8 *v8 = runtime->state;
	struct walk *walk = step->walk;
	struct v8_frame frame = frame_read(&v8->cache.heap.layout, walk, fp);
	uint64_t floor = walk->region->start, closure = frame.closure;
	struct v8_entry *entry = v8_cache_compiled(&v8->cache, &frame, step->address, floor);

	/* In a prologue, or the builtin that one calls, the frame is still the caller's. */
	if (!entry && register_value(walk->input->regs, walk->arch->fp) == fp) {
		frame.closure = register_value(walk->input->regs, runtime->arch == ARCH_ARM64
									  ? ARM64_CLOSURE
									  : X86_64_CLOSURE);
		entry = v8_cache_compiled(&v8->cache, &frame, step->address, floor);
	}
	if (!entry || entry->code.tier == V8_STUB) {
		step->frame = name_interpreted(runtime, walk, fp, 0, entry);
		if (!step->frame && !entry && closure)
			step->frame = runtime_unread_frame(runtime);
		return false;
	}

	uint64_t offset = step->address - entry->code.start;
	enum v8_edge edge = V8_IN_FRAME;

	step->frame = entry_frame(runtime, entry, offset, true);
	if (walk->interrupted)
		edge = v8_edge_at(runtime->arch, &entry->code, offset);
	else if (offset < entry->code.prologue_size && frame.bytecode != entry->code.bytecode)
		edge = V8_BEFORE_FRAME; /* the builtin that it called has not made its frame yet */
	step->end = edge == V8_IN_FRAME ? walk_by_frame_pointer(walk, STACK_END_NO_RULE)
					: walk_from_edge(walk, edge);
	return true;
}

static bool step_in_file(struct runtime *runtime, struct runtime_step *step, uint64_t fp)
{
	struct walk *walk = step->walk;
	uint64_t *state = walk->runtime_state;
	struct frame frame = { walk->region->module, step->address - walk->region->bias };
	struct rule rule = unwinder_rule(walk->unwinder, frame, !walk->interrupted);

	/* V8's builtins are the code that has no unwind information. */
	if (rule.kind == RULE_PROGRAM || (rule.kind == RULE_OFFSETS && !rule.inferred))
		return false;
	/* Most make no frame, so only the next step shows whose this one is. */
	if (walk->interrupted) {
		state[UNCLAIMED_FP] = fp;
		return false;
	}
	if (fp != state[NAMED_FP]) {
		step->frame = name_interpreted(runtime, walk, fp, step->address, false);
		state[NAMED_FP] = step->frame ? fp : 0;
	}
	/* The deoptimiser makes frames that return to the start of a builtin. */
	if (rule.kind != RULE_NO_CALL)
		return false;
	step->end = walk_by_frame_pointer(walk, STACK_END_BAD_RULE);
	return true;
}

static bool v8_step(struct runtime *runtime, struct runtime_step *step)
{
	struct walk *walk = step->walk;
	uint64_t *state = walk->runtime_state, fp = register_value(&walk->regs, walk->arch->fp);

	if (fp == state[UNCLAIMED_FP])
		state[UNCLAIMED_FP] = 0;
	return step->is_generated ? step_generated(runtime, step, fp)
				  : step_in_file(runtime, step, fp);
}

static void v8_finish(struct runtime *runtime, struct runtime_stack *stack)
{
	struct v8 *v8 = runtime->state;
	uint64_t fp = stack->walk ? stack->walk->runtime_state[UNCLAIMED_FP] : 0;

	if (fp && fp == register_value(stack->input->regs, stack->walk->arch->fp))
		runtime_place(runtime, stack, 0,
			      name_interpreted(runtime, stack->walk, fp, 0, false));
	v8_cache_trim(&v8->cache);
}

/* All of V8 is, but for the methods that programs call and the entries to its heavy work. */
static bool v8_is_internal(const char *function)
{
	static const char *const shown[] = {
		"Prototype",	     "Builtin_Json",	"Heap::CollectGarbage",
		"Compiler::Compile", "Job::ExecuteJob", "ConcurrentMarking::Run",
		"JobTask::Run",
	};
	const char *scope = strstr(function, "v8::");

	if (text_starts_with(function, "Builtins_"))
		return !strstr(function, shown[0]) || strstr(function, "Handler");
	if (!scope || strcspn(function, "(<") < (size_t)(scope - function))
		return false;
	for (size_t i = 1; i < ARRAY_SIZE(shown); i++)
		if (strstr(function, shown[i]))
			return false;
	return true;
}

static const struct runtime_ops v8_ops = {
	.language = "JavaScript",
	.heap = "V8's heap",
	.module = "[javascript]",
	.detect = v8_detect,
	.attach = v8_attach,
	.detach = v8_detach,
	.step = v8_step,
	.finish = v8_finish,
	.is_internal = v8_is_internal,
};

RUNTIME(v8_ops);

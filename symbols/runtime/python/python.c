// SPDX-License-Identifier: GPL-2.0-or-later
/* The CPython runtime: puts a sample's Python frames among its native ones. */
#include <linux/futex.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbols/elf/binary.h"
#include "symbols/runtime/python/history.h"
#include "symbols/runtime/python/sampler.h"
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/walk.h"

#define LOOP_NAME "_PyEval_EvalFrameDefault"

enum {
	LOOP_WORDS_MAX = 256,
	/* A function saves its caller's registers at the top of its frame; on arm64, the bottom. */
	SAVED_WORDS_X86_64 = 7,
	SAVED_WORDS_ARM64 = 12,
};

struct python {
	struct python_binary binary;
	uint64_t loop_start, loop_size; /* of its code, at link time */
	uint64_t loop_frame_size;	/* as last seen */
	struct python_process process;	/* for samples that the sampler has nothing for */
	bool told_sampler;
	struct map frames; /* ids, by function and line */
	struct python_check check;
	struct python_history history;
};

static void python_take_loop(void *context, const char *name, uint64_t address, uint64_t size)
{
	struct python *python = context;

	if (strcmp(name, LOOP_NAME) != 0)
		return;
	python->loop_start = address;
	python->loop_size = size;
}

static enum runtime_status python_attach(struct runtime *runtime, const struct runtime_file *file)
{
	struct python_sampler *sampler = runtime->module.symbols->python;
	struct python_binary binary;
	enum python_status status =
		python_binary_read(&binary, file, runtime->bias, runtime->memory);

	if (status == PYTHON_UNKNOWN_VERSION)
		return runtime_refuse_version(runtime, binary.version, PYTHON_VERSIONS);
	if (status == PYTHON_ABSENT)
		return RUNTIME_STARTING;

	struct python *python = runtime->state = mem_new(struct python);

	/* If the process has ended, its frames were still read while it ran. */
	python->binary = binary;
	if (sampler && status == PYTHON_FOUND)
		python_process_init(&python->process, &binary, runtime->memory,
				    python_sampler_functions(sampler));
	runtime_file_symbols(file, LOOP_NAME, python_take_loop, python);
	return RUNTIME_ATTACHED;
}

static void python_detach(struct runtime *runtime)
{
	struct python *python = runtime->state;

	map_deinit(&python->frames);
	python_process_deinit(&python->process);
	python_history_deinit(&python->history);
	vec_free(&python->check.loops);
	vec_free(&python->check.words);
	free(python);
}

/* Reads the frames now, as nothing did at the time, and sees to it that something will. */
static struct python_snapshot *python_read_late(struct runtime *runtime,
						const struct unwind_input *input)
{
	struct python_sampler *sampler = runtime->module.symbols->python;
	struct python *python = runtime->state;
	struct python_snapshot *snapshot =
		python_process_read(&python->process, input->tid, clock_now());
	struct sampletop_lists plan;

	if (!snapshot)
		return NULL;
	if (!python->told_sampler)
		python_sampler_add(sampler, runtime->pid, &python->binary, input->time);
	python->told_sampler = true;
	if (python_process_plan(&python->process, input->tid, &plan))
		python_sampler_ask_module(sampler, &plan);
	return snapshot;
}

/* For a process that ended before it could be read: an allocation's sample has all that is needed.
 */
static void python_attach_to_copy(struct runtime *runtime, const struct unwind_input *input)
{
	struct python *python = runtime->state;
	struct python_copy copy;
	uint64_t state;

	python_copy_init(&copy, runtime->memory, input->payload, input->payload_size);
	if (python_copy_thread(input->payload, input->payload_size, &state) &&
	    python_read_published(&python->binary, &copy.memory) == PYTHON_FOUND)
		python_process_init(&python->process, &python->binary, runtime->memory,
				    python_sampler_functions(runtime->module.symbols->python));
}

static struct python_snapshot *python_find_snapshot(struct runtime *runtime,
						    const struct unwind_input *input)
{
	struct python_sampler *sampler = runtime->module.symbols->python;
	struct python *python = runtime->state;
	struct python_snapshot *snapshot =
		sampler ? python_sampler_find(sampler, input->tid, input->time) : NULL;

	if (sampler && !python->process.functions)
		python_attach_to_copy(runtime, input);
	if (snapshot || !python->process.functions)
		return snapshot;
	return python_process_read_copy(&python->process, input)
		       ?: python_read_late(runtime, input);
}

/* Where a native frame's part of the stack ends, or 0. */
static uint64_t frame_top(const struct runtime_stack *stack, size_t index)
{
	if (!stack->sps[index])
		return 0;
	if (index + 1 < stack->count)
		return stack->sps[index + 1];
	return MAX(stack->walk->regs.value[stack->walk->arch->sp], stack->sps[index]);
}

static bool snapshot_has_anchor(const struct python_snapshot *snapshot, uint64_t from, uint64_t to)
{
	for (size_t i = 0; snapshot && i < snapshot->count; i++)
		if (snapshot->frames[i].anchor >= from && snapshot->frames[i].anchor < to)
			return true;
	return false;
}

static bool python_is_loop(struct runtime *runtime, const struct runtime_stack *stack, size_t index,
			   const struct python_snapshot *snapshot)
{
	struct python *python = runtime->state;
	struct frame frame = stack->frames[index];
	uint64_t sp = stack->sps[index], size = sub_or_zero(frame_top(stack, index), sp);

	if (frame.module != runtime->file)
		return false;
	if (frame.offset - python->loop_start < python->loop_size) {
		if (index && size)
			python->loop_frame_size = size;
		return true;
	}
	/* The compiler moves the loop's cold parts elsewhere, and stripping takes their name. */
	if (size && python->loop_frame_size && size != python->loop_frame_size)
		return false;

	const char *name = binary_symbol(frame.module, frame.offset).name;

	if (name)
		return text_starts_with(name, LOOP_NAME);
	if (python->binary.layout.minor >= 11)
		return size && snapshot_has_anchor(snapshot, sp, sp + size);
	return size && size == python->loop_frame_size;
}

static void check_add_words(struct python_check *check, struct stack_copy *copy, uint64_t from,
			    uint64_t to)
{
	uint64_t word;

	for (size_t i = 0; i < LOOP_WORDS_MAX && from + 8 * i < to; i++)
		if (stack_copy_read(copy, from + 8 * i, &word))
			vec_push(&check->words, word);
}

/* The loop's registers are live, or were saved by a callee no deeper than the next loop. */
static void check_add_loop(struct python_check *check, const struct runtime_stack *stack,
			   size_t index)
{
	struct python_loop loop = { .index = index,
				    .sp = stack->sps[index],
				    .top = frame_top(stack, index),
				    .first_word = check->words.count };
	size_t inner = check->loops.count ? check->loops.at[check->loops.count - 1].index : 0;

	if (stack->walk && loop.sp) {
		struct stack_copy copy = stack->walk->stack;
		const struct architecture *arch = stack->walk->arch;
		const struct regs *regs = stack->input->regs;
		uint32_t live = check->loops.count ? 0 : index ? arch->preserved : UINT32_MAX;

		for (unsigned number = 0; number < ARRAY_SIZE(regs->value); number++)
			if ((regs->valid & live) >> number & 1)
				vec_push(&check->words, regs->value[number]);
		for (size_t i = inner; i < index; i++) {
			uint64_t sp = stack->sps[i], top = frame_top(stack, i);

			if (arch->has_link_register)
				top = MIN(top, sp + 8 * (uint64_t)SAVED_WORDS_ARM64);
			else
				sp = MAX(sp, sub_or_zero(top, 8 * (uint64_t)SAVED_WORDS_X86_64));
			check_add_words(check, &copy, sp, top);
		}
		loop.register_count = check->words.count - loop.first_word;
		check_add_words(check, &copy, loop.sp, loop.top);
	}
	loop.word_count = check->words.count - loop.first_word;
	vec_push(&check->loops, loop);
}

static bool file_is_library(const char *file)
{
	return text_starts_with(file, "<frozen ") || strstr(file, "/site-packages/") ||
	       strstr(file, "/dist-packages/") || strstr(file, "/lib/python3") ||
	       strstr(file, "/lib64/python3");
}

static void python_place(struct runtime *runtime, struct runtime_stack *stack, size_t index,
			 const struct python_frame *frame)
{
	struct python *python = runtime->state;
	const struct python_function *function = frame->function;
	uint32_t line = python_function_line(function, frame->offset);
	uint64_t key = map_mix((uintptr_t)function, line), id = map_get(&python->frames, key);

	if (!id) {
		struct runtime_place place = {
			.function = function->name,
			.file = function->file,
			.line = line,
			.first_line = function->first_line,
			.flags = file_is_library(function->file) ? FUNCTION_LIBRARY : 0,
		};

		id = runtime_frame(runtime, &place, 1);
		if (id)
			map_put(&python->frames, key, id);
	}
	runtime_place(runtime, stack, index, id);
}

/* A thread that waits for the GIL is in futex(), with an address inside it. This needs no names. */
static bool sample_waits_for_gil(const struct runtime *runtime, const struct runtime_stack *stack,
				 const struct python_snapshot *snapshot)
{
	const struct regs *regs = stack->input->regs;
	unsigned first = runtime->arch == ARCH_ARM64 ? 0 : 5;
	unsigned second = runtime->arch == ARCH_ARM64 ? 1 : 4;

	if (!regs || !snapshot->gil || !stack->count || stack->frames[0].module == runtime->file ||
	    !(regs->valid >> first & regs->valid >> second & 1))
		return false;

	int operation = (int)regs->value[second] & FUTEX_CMD_MASK;

	return regs->value[first] - snapshot->gil < snapshot->gil_size &&
	       regs->value[second] & FUTEX_PRIVATE_FLAG &&
	       (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

static void python_mark_gil(struct runtime *runtime, struct runtime_stack *stack,
			    const struct python_snapshot *snapshot)
{
	const struct python_check *check = &((struct python *)runtime->state)->check;

	if (sample_waits_for_gil(runtime, stack, snapshot)) {
		size_t index = 0;

		while (index + 1 < stack->count && stack->frames[index].module != runtime->file)
			index++;
		stack->flags |= UNWIND_WAITS_FOR_GIL;
		runtime_place(runtime, stack, index,
			      runtime_frame(runtime,
					    &(struct runtime_place){ .function = PYTHON_GIL_WAIT },
					    1));
		return;
	}
	/* A late reading says little, but hardly any of the interpreter runs without the GIL. */
	if (python_snapshot_is_prompt(snapshot, check->time) ? snapshot->holds_gil
							     : check->in_interpreter)
		stack->flags |= UNWIND_HOLDS_GIL;
}

/* With -X perf, each Python function has a native frame of its own, which names it already. */
static bool stack_has_trampolines(const struct runtime_stack *stack,
				  const struct python_check *check)
{
	vec_for_each(loop, &check->loops)
		if (loop->index + 1 < stack->count &&
		    stack->frames[loop->index + 1].module->info.kind == MODULE_JIT)
			return true;
	return false;
}

/* Checks the frames, and replaces them with a known stack if they fail and that passes. */
static void python_confirm(struct python *python, struct python_snapshot **snapshot)
{
	struct python_check *check = &python->check;

	python_check_run(check, *snapshot);
	if (!check->loops.count)
		return;
	if (!check->loops.at[0].unconfirmed) {
		python_history_add(&python->history, *snapshot);
		return;
	}

	struct python_snapshot *known = python_history_find(&python->history, check, *snapshot);

	if (!known)
		return;
	python_check_run(check, known);
	if (check->loops.at[0].unconfirmed) {
		python_check_run(check, *snapshot);
		free(known);
		return;
	}
	free(*snapshot);
	*snapshot = known;
}

static void python_finish(struct runtime *runtime, struct runtime_stack *stack)
{
	struct python_check *check = &((struct python *)runtime->state)->check;
	AUTO_FREE struct python_snapshot *snapshot = python_find_snapshot(runtime, stack->input);

	check->loops.count = check->words.count = 0;
	check->time = stack->input->time;
	check->is_whole = stack->end == STACK_END_COMPLETE || stack->end == STACK_END_GUESSED;
	check->in_interpreter = stack->count && stack->frames[0].module == runtime->file;
	for (size_t i = 0; i < stack->count; i++)
		if (python_is_loop(runtime, stack, i, snapshot))
			check_add_loop(check, stack, i);
	if (stack_has_trampolines(stack, check))
		return;
	if (snapshot)
		python_mark_gil(runtime, stack, snapshot);
	python_confirm(runtime->state, &snapshot);
	vec_for_each(loop, &check->loops) {
		if (loop->unconfirmed)
			runtime_place(runtime, stack, loop->index, runtime_unread_frame(runtime));
		for (size_t i = 0; snapshot && i < loop->count; i++)
			python_place(runtime, stack, loop->index,
				     &snapshot->frames[loop->first + i]);
	}
	for (size_t i = check->beyond; snapshot && i < snapshot->count; i++)
		python_place(runtime, stack, stack->count, &snapshot->frames[i]);
}

/* Built-in modules are in the same file, and are the native code that a program calls. */
static bool python_is_internal(const char *function)
{
	static const char *const modules[] = {
		"zlib_",  "deflate",  "inflate",  "sre_",     "_sre_",	    "math_",
		"_io_",	  "os_",      "time_",	  "select_",  "sock_",	    "list_sort",
		"_json_", "scanner_", "encoder_", "_pickle_", "gc_collect", "marshal_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (text_starts_with(function, modules[i]))
			return false;
	return true;
}

static const struct runtime_ops python_ops = {
	.language = "Python",
	.module = "[python]",
	.detect = python_is_in_file,
	.attach = python_attach,
	.detach = python_detach,
	.finish = python_finish,
	.is_internal = python_is_internal,
};
RUNTIME(python_ops);

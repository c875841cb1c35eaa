// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the frames that a thread of a CPython process has now. */
#include "symbols/runtime/python/process.h"

#include "base/clock.h"
#include "base/proc.h"

/* How long a code object's address is trusted to hold the same object, with the same globals. */
#define CODE_LIFE (50 * MSEC)
/* How often the list of threads is searched for one that runs no Python code. */
#define SEARCH_INTERVAL (10 * MSEC)

enum {
	THREADS_MAX = 4096,
	CODES_MAX = 1 << 16,
	FRAMES_MAX = STACK_MAX_FRAMES / 2,
	STACK_REF_TAG = 3, /* the low bits of a _PyStackRef */
};

/* Where glibc and musl keep the kernel's id in what a pthread_t points to. */
#ifdef __aarch64__
static const uint32_t pthread_tid_offsets[] = { 0xd0, 0x20 };
#else
static const uint32_t pthread_tid_offsets[] = { 0x2d0, 0x30 };
#endif

struct cached_code {
	struct python_code code;
	uint64_t globals, read_at;
};

struct python_thread {
	uint32_t inner_tid;
	uint64_t state, id; /* its PyThreadState, and PY_THREAD_ID there */
	uint64_t gil;
	uint64_t next_search;
	unsigned vain_searches;
	struct python_page_list pages;
	VEC(struct python_frame) frames; /* as they were at `read_at` */
	uint64_t read_at;
};

void python_process_init(struct python_process *process, const struct python_binary *binary,
			 struct memory *memory, struct python_functions *functions)
{
	*process = (struct python_process){ .binary = *binary,
					    .functions = functions,
					    .pages.memory = memory };
}

static void process_forget_threads(struct python_process *process)
{
	map_for_each(slot, &process->threads) {
		vec_free(&((struct python_thread *)slot->pointer)->frames);
		free(slot->pointer);
	}
	map_deinit(&process->threads);
}

static void process_forget_codes(struct python_process *process)
{
	map_for_each(slot, &process->codes)
		free(slot->pointer);
	map_deinit(&process->codes);
}

void python_process_deinit(struct python_process *process)
{
	process_forget_threads(process);
	process_forget_codes(process);
	python_pages_deinit(&process->pages);
	vec_free(&process->frames);
}

static uint64_t field_of_size(struct python_process *process, uint64_t base, enum python_field name,
			      size_t size)
{
	return python_pages_read(&process->pages, base + process->binary.layout.at[name], size);
}

static uint64_t field(struct python_process *process, uint64_t base, enum python_field name)
{
	return field_of_size(process, base, name, 8);
}

static bool process_has_cframes(const struct python_process *process)
{
	return process->binary.layout.minor == 11 || process->binary.layout.minor == 12;
}

static uint64_t state_current_frame(struct python_process *process, uint64_t state)
{
	uint64_t frame = field(process, state, PY_THREAD_FRAME);

	return process_has_cframes(process) ? field(process, frame, PY_CFRAME_FRAME) : frame;
}

static bool state_runs_code(struct python_process *process, uint64_t state)
{
	uint64_t frame = state_current_frame(process, state);

	/* From 3.15 every thread has one frame that stands for no call. */
	return frame &&
	       (process->binary.layout.minor < 15 || field(process, frame, PY_FRAME_PREVIOUS));
}

static bool state_belongs_to(struct python_process *process, uint64_t state, uint32_t inner_tid)
{
	uint64_t id = field(process, state, PY_THREAD_ID);

	if (process->binary.layout.minor >= 11)
		return id == inner_tid;
	for (size_t i = 0; i < ARRAY_SIZE(pthread_tid_offsets); i++)
		if (python_pages_read(&process->pages, id + pthread_tid_offsets[i], 4) == inner_tid)
			return true;
	return false;
}

/* A thread can have a state in each interpreter. The one that runs code is taken. */
static void thread_find_state(struct python_process *process, struct python_thread *thread)
{
	const struct python_binary *binary = &process->binary;
	size_t visits = 0;

	thread->state = 0;
	for (uint64_t interpreter = field(process, binary->runtime, PY_RUNTIME_INTERPRETERS);
	     interpreter && visits++ < THREADS_MAX;
	     interpreter = field(process, interpreter, PY_INTERPRETER_NEXT)) {
		for (uint64_t state = field(process, interpreter, PY_INTERPRETER_THREADS);
		     state && visits++ < THREADS_MAX;
		     state = field(process, state, PY_THREAD_NEXT)) {
			if (!state_belongs_to(process, state, thread->inner_tid))
				continue;
			thread->state = state;
			thread->id = field(process, state, PY_THREAD_ID);
			thread->gil = binary->layout.minor >= 12
					      ? field(process, interpreter, PY_INTERPRETER_GIL)
					      : binary->runtime + binary->layout.at[PY_RUNTIME_GIL];
			if (state_runs_code(process, state))
				return;
		}
	}
}

/* Its state goes stale when it ends a call from C, as that may free the state. */
static void thread_update_state(struct python_process *process, struct python_thread *thread,
				uint64_t now)
{
	enum {
		EAGER_SEARCHES = 100
	};

	if (thread->state && field(process, thread->state, PY_THREAD_ID) != thread->id)
		thread->state = 0;
	if (thread->state && state_runs_code(process, thread->state)) {
		thread->vain_searches = 0;
	} else if (now >= thread->next_search) {
		thread_find_state(process, thread);
		if (++thread->vain_searches > EAGER_SEARCHES)
			thread->next_search = now + SEARCH_INTERVAL;
	}
}

static const struct python_code *frame_code(struct python_process *process, uint64_t frame,
					    uint64_t now)
{
	uint64_t address = field(process, frame, PY_FRAME_CODE) & ~(uint64_t)STACK_REF_TAG;
	uint64_t globals = field(process, frame, PY_FRAME_GLOBALS);
	struct cached_code *cached = map_get_pointer(&process->codes, address);

	if (!cached) {
		if (process->codes.count >= CODES_MAX)
			process_forget_codes(process);
		cached = mem_new(struct cached_code);
		map_put_pointer(&process->codes, address, cached);
	} else if (!process->pages.copy && cached->read_at && now - cached->read_at < CODE_LIFE &&
		   cached->globals == globals) {
		return &cached->code;
	}

	bool ok = python_code_read(&cached->code, &process->binary, process->pages.memory,
				   process->functions, address);

	cached->globals = globals;
	cached->read_at = ok ? now : 0;
	return ok ? &cached->code : NULL;
}

static bool process_add_frame(struct python_process *process, uint64_t address, uint64_t now)
{
	const struct python_code *code = frame_code(process, address, now);
	unsigned minor = process->binary.layout.minor;

	if (!code || !code->function)
		return code;

	int64_t offset =
		minor >= 11
			? (int64_t)(field(process, address, PY_FRAME_INSTRUCTION) - code->bytecode)
			: (int32_t)field_of_size(process, address, PY_FRAME_INSTRUCTION, 4) *
				  (int64_t)(minor == 10 ? 2 : 1);

	/* A frame that has not begun points just before its code. */
	if (offset < -2 || offset > code->size)
		return false;
	vec_push(&process->frames, (struct python_frame){ .function = code->function,
							  .address = address,
							  .bytecode = code->bytecode,
							  .size = code->size,
							  .offset = (uint32_t)MAX(offset, 0) });
	return true;
}

static void process_mark_entry(struct python_process *process, uint64_t anchor)
{
	if (!process->frames.count)
		return;

	struct python_frame *frame = &process->frames.at[process->frames.count - 1];

	if (!frame->is_entry)
		frame->anchor = anchor;
	frame->is_entry = true;
}

/*
 * Up to 3.10, each frame has a call of the loop to itself. 3.11 flags the first frame of each, and
 * later versions put a frame on the native stack before it.
 */
static bool process_walk(struct python_process *process, uint64_t state, uint64_t now)
{
	const struct python_layout *layout = &process->binary.layout;
	uint64_t cframe = layout->minor == 11 ? field(process, state, PY_THREAD_FRAME) : 0;
	uint64_t frame = state_current_frame(process, state);

	for (size_t steps = 0; frame; frame = field(process, frame, PY_FRAME_PREVIOUS)) {
		uint64_t owner =
			layout->minor >= 11 ? field_of_size(process, frame, PY_FRAME_OWNER, 1) : 1;

		if (++steps > FRAMES_MAX || process->pages.failed)
			return false;
		if (layout->minor >= 12 && owner >= layout->at[PY_FIRST_ENTRY_OWNER]) {
			process_mark_entry(process, frame);
			continue;
		}
		if (!process_add_frame(process, frame, now))
			return false;
		if (layout->minor >= 12 || !owner)
			continue;
		process_mark_entry(process, cframe);
		if (cframe)
			cframe = field(process, cframe, PY_CFRAME_PREVIOUS);
	}
	return !process->pages.failed &&
	       (!process->frames.count || process->frames.at[process->frames.count - 1].is_entry);
}

/* Counts the outer frames that are as at the last reading. The last may be at another line. */
static size_t thread_count_unchanged(const struct python_thread *thread,
				     const struct python_snapshot *snapshot)
{
	size_t count = 0;

	while (count < MIN(thread->frames.count, snapshot->count)) {
		const struct python_frame *then =
			&thread->frames.at[thread->frames.count - 1 - count];
		const struct python_frame *now = &snapshot->frames[snapshot->count - 1 - count];

		if (then->address != now->address || then->function != now->function)
			break;
		count++;
		if (then->offset != now->offset)
			break;
	}
	return count;
}

static struct python_snapshot *thread_snapshot(struct python_process *process,
					       struct python_thread *thread, uint64_t now)
{
	size_t count = process->frames.count, size = count * sizeof(struct python_frame);
	struct python_snapshot *snapshot = mem_alloc(1, python_snapshot_size(count));

	snapshot->time = now;
	snapshot->count = count;
	if (count)
		memcpy(snapshot->frames, process->frames.at, size);
	snapshot->gil = thread->gil;
	snapshot->gil_size = process->binary.layout.at[PY_GIL_SIZE];
	snapshot->holds_gil = thread->state &&
			      field_of_size(process, thread->gil, PY_GIL_LOCKED, 4) == 1 &&
			      field(process, thread->gil, PY_GIL_HOLDER) == thread->state;
	snapshot->unchanged = thread_count_unchanged(thread, snapshot);
	snapshot->previous_time = thread->read_at;
	thread->read_at = now;
	thread->frames.count = 0;
	memcpy(vec_extend(&thread->frames, count), snapshot->frames, size);
	return snapshot;
}

struct python_snapshot *python_process_read(struct python_process *process, uint32_t tid,
					    uint64_t now)
{
	struct python_thread *thread = map_get_pointer(&process->threads, tid);

	if (!thread) {
		long inner_tid = proc_status_number((pid_t)tid, "NSpid");

		if (process->threads.count >= THREADS_MAX)
			process_forget_threads(process);
		thread = mem_new(struct python_thread);
		thread->inner_tid = inner_tid > 0 ? (uint32_t)inner_tid : tid;
		map_put_pointer(&process->threads, tid, thread);
	}
	python_pages_begin(&process->pages, &thread->pages);
	/* If the process has ended, copies from the module may still need what is known of it. */
	field(process, thread->state ?: process->binary.runtime, PY_THREAD_ID);
	if (process->pages.failed && !memory_u64(process->pages.memory, process->binary.code_type))
		return NULL;
	thread_update_state(process, thread, now);
	process->pages.failed = false;
	process->frames.count = 0;
	if (thread->state && !process_walk(process, thread->state, now))
		return NULL;

	struct python_snapshot *snapshot = thread_snapshot(process, thread, now);

	python_pages_list_used(&process->pages, &thread->pages);
	return snapshot;
}

struct python_snapshot *python_process_read_copy(struct python_process *process,
						 const struct unwind_input *sample)
{
	/* The preloaded library's copy says whose it is. The module's relies on an earlier reading.
	 */
	struct python_thread named = { 0 };
	bool is_named = python_copy_thread(sample->payload, sample->payload_size, &named.state);
	struct python_thread *thread =
		is_named ? &named : map_get_pointer(&process->threads, sample->tid);
	struct python_pages *pages = &process->pages;
	struct python_snapshot *snapshot = NULL;
	struct python_copy copy;

	if (!is_named && (!thread || !thread->state || !sample->payload_size))
		return NULL;
	python_copy_init(&copy, pages->memory, sample->payload, sample->payload_size);
	pages->copy = &copy;
	pages->memory = &copy.memory;
	pages->failed = false;
	process->frames.count = 0;

	bool is_current = is_named || (field(process, thread->state, PY_THREAD_ID) == thread->id &&
				       state_runs_code(process, thread->state));

	if (is_current && (!thread->state || process_walk(process, thread->state, sample->time)))
		snapshot = thread_snapshot(process, thread, sample->time);
	pages->copy = NULL;
	pages->memory = copy.live;
	vec_free(&named.frames);
	return snapshot;
}

bool python_process_plan(const struct python_process *process, uint32_t tid,
			 struct sampletop_lists *plan)
{
	const struct python_thread *thread = map_get_pointer(&process->threads, tid);

	if (!thread || !thread->state)
		return false;
	*plan = python_copy_plan(&process->binary.layout, tid, thread->state, thread->gil);
	return true;
}

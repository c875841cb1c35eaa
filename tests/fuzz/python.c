// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a CPython's memory, repeated at all addresses, and also what the module copied. */
#include "symbols/runtime/python/history.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	VERSIONS = 7,
	NO_SUCH_THREAD = INT32_MAX,
	READS_MAX = 2000
};

struct repeated {
	struct memory memory;
	const uint8_t *data;
	size_t size, reads;
};

static size_t repeated_read(struct memory *memory, const struct memory_range *ranges, size_t count)
{
	struct repeated *self = CONTAINER_OF(memory, struct repeated, memory);

	for (size_t i = 0; i < count; i++) {
		if (++self->reads > READS_MAX || ranges[i].size > 64 * KIB)
			return i;
		for (size_t done = 0, part; done < ranges[i].size; done += part) {
			size_t at = (ranges[i].address + done) % self->size;

			part = MIN(ranges[i].size - done, self->size - at);
			memcpy((char *)ranges[i].into + done, self->data + at, part);
		}
	}
	return count;
}

static void use(struct python_snapshot *snapshot, struct python_history *history, uint8_t choice)
{
	struct python_check check = { .time = choice & 1 ? 1 : SIZE_MAX, .is_whole = choice & 2 };

	if (!snapshot)
		return;
	for (size_t i = 0; i < MIN(snapshot->count, 8); i++) {
		const struct python_frame *frame = &snapshot->frames[i];

		python_function_line(frame->function, frame->offset);
		vec_push(&check.words, frame->address);
		vec_push(&check.words, frame->bytecode + (choice & 4));
	}
	for (size_t i = 0; i <= choice >> 6; i++)
		vec_push(&check.loops,
			 (struct python_loop){ .index = i, .word_count = check.words.count });
	python_check_run(&check, snapshot);
	vec_for_each(loop, &check.loops)
		if (loop->first + loop->count > snapshot->count)
			abort();
	python_history_add(history, snapshot);
	free(python_history_find(history, &check, snapshot));
	vec_free(&check.words);
	vec_free(&check.loops);
	free(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 + PY_FIELDS)
		return 0;

	struct repeated memory = { { repeated_read }, data, size, 0 };
	struct python_functions functions = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct python_binary binary = { .layout = python_layouts[data[0] % VERSIONS],
					.runtime = PYTHON_PAGE };
	struct unwind_input sample = {
		.time = 1, .tid = NO_SUCH_THREAD, .payload = data, .payload_size = size
	};
	struct python_history history = { 0 };
	struct python_process process;

	/* The process itself gives these. */
	for (size_t i = 0; i < PY_FIELDS; i++)
		if (binary.layout.at[i] & PY_PUBLISHED)
			binary.layout.at[i] = data[2 + i];
	python_process_init(&process, &binary, &memory.memory, &functions);
	for (uint64_t now = 1; now <= 2; now++)
		use(python_process_read(&process, NO_SUCH_THREAD, now), &history, data[1]);
	use(python_process_read_copy(&process, &sample), &history, data[1]);

	struct python_code code = { 0 };

	if (python_code_read(&code, &binary, &memory.memory, &functions, PYTHON_PAGE) &&
	    code.function)
		python_function_line(code.function, data[1]);
	python_history_deinit(&history);
	python_process_deinit(&process);
	python_functions_deinit(&functions);
	return 0;
}

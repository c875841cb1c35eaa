// SPDX-License-Identifier: GPL-2.0-or-later
/* Decodes the tables that lead from an offset in code to source positions and inlined calls. */
#include "symbols/runtime/v8/positions.h"

#include "base/cursor.h"

enum {
	PREFIX_COUNT = 4, /* the first bytecodes widen the next one's operands, by 2 or 4 in turn */
};

static uint64_t read_zigzag(struct cursor *cursor)
{
	uint64_t value = cursor_varint(cursor);

	return value >> 1 ^ -(value & 1);
}

void v8_positions_decode(struct v8_heap *heap, uint64_t table, v8_positions *list)
{
	struct buffer bytes = { 0 };
	bool ok = v8_array_read(heap, table, 1, &bytes);
	struct cursor cursor = cursor_over(bytes.at, ok ? bytes.count : 0);

	for (uint64_t offset = UINT64_MAX, source = 0; cursor.left;) {
		uint64_t step = read_zigzag(&cursor);

		offset += (int64_t)step < 0 ? ~step : step; /* the sign marks an expression */
		source += read_zigzag(&cursor);
		if (!cursor.failed)
			vec_push(list, (struct v8_position){ (int64_t)offset, source });
	}
	vec_free(&bytes);
}

uint64_t v8_positions_find(const struct v8_position *positions, size_t count, uint64_t offset)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (positions[middle].offset <= (int64_t)offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? positions[low - 1].source : 0;
}

/* Passes one bytecode and its prefix. */
static bool bytecode_skip(const struct v8_layout *layout, struct cursor *cursor)
{
	int opcode = cursor_u8(cursor), scale = 0;

	if (opcode < PREFIX_COUNT) {
		scale = 1 + opcode % 2;
		opcode = cursor_u8(cursor);
	}
	if (opcode >= layout->bytecode_count)
		return false;
	cursor_take(cursor, layout->bytecode_sizes[scale * layout->bytecode_count + opcode] - 1u);
	return !cursor->failed;
}

/* Its table has the size of the prologue, and then of the machine code for each bytecode. */
static void positions_of_baseline(struct v8_heap *heap, struct v8_code *code, v8_positions *list)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object object = v8_object_read(heap, code->bytecode);
	size_t size = MIN(v8_field(&object, layout->array_length) >> 32, MIB);
	AUTO_FREE uint8_t *bytes = mem_alloc(size + 1, 1);
	struct cursor bytecodes = cursor_over(bytes, size);
	v8_positions sources = { 0 };
	struct buffer table = { 0 };
	bool ok = v8_array_read(heap, code->positions_word, 1, &table) &&
		  memory_read(heap->memory, object.address + (uint64_t)layout->bytecode_data, bytes,
			      size);
	struct cursor sizes = cursor_over(table.at, ok ? table.count : 0);
	uint32_t offset = code->prologue_size = (uint32_t)cursor_varint(&sizes);

	v8_positions_decode(heap, v8_field(&object, layout->bytecode_positions), &sources);
	for (uint64_t last = 0; ok && sizes.left; offset += (uint32_t)cursor_varint(&sizes)) {
		uint64_t source =
			v8_positions_find(sources.at, sources.count, size - bytecodes.left);

		if (source != last)
			vec_push(list, (struct v8_position){ offset, source });
		last = source;
		ok = bytecode_skip(layout, &bytecodes);
	}
	if (!ok)
		list->count = 0;
	vec_free(&sources);
	vec_free(&table);
}

static bool inlinings_read(struct v8_heap *heap, struct v8_code *code)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object deopt = v8_object_read(heap, code->deopt_word);
	struct v8_object literals =
		v8_object_read(heap, v8_array_item(heap, &deopt, layout->deopt_literals));
	struct buffer bytes = { 0 };
	bool ok = v8_array_read(heap, v8_array_item(heap, &deopt, layout->deopt_inlinings), 1,
				&bytes);
	struct cursor cursor = cursor_over(bytes.at, bytes.count);
	size_t count = ok ? MIN(bytes.count / 16, V8_INLININGS_MAX) : 0;
	struct v8_inlining *inlinings = arena_alloc(&heap->arena, (count + 1) * sizeof(*inlinings));

	for (size_t i = 0; i < count; i++) {
		uint64_t call = cursor_u64(&cursor);
		int32_t literal = (int32_t)cursor_u64(&cursor); /* -1 for a recursive call */
		const struct v8_function *function = code->function;

		if (literal >= 0)
			function = v8_function_read(heap, v8_array_item(heap, &literals, literal),
						    NULL);
		inlinings[i] = (struct v8_inlining){ function, call };
	}
	code->inlinings = inlinings;
	code->inlining_count = count;
	vec_free(&bytes);
	return ok;
}

static void instructions_copy(struct v8_heap *heap, struct v8_code *code)
{
	size_t size = code->size + 2 * (size_t)V8_CODE_MARGIN;
	uint8_t *bytes = memset(arena_alloc(&heap->arena, size), 0, size);

	if (memory_read(heap->memory, code->start, bytes + V8_CODE_MARGIN, code->size))
		code->instructions = bytes + V8_CODE_MARGIN;
}

bool v8_code_read_tables(struct v8_heap *heap, struct v8_code *code)
{
	v8_positions list = { 0 };
	bool ok = true;

	if ((code->tier == V8_OPTIMISED || code->tier == V8_REGEXP) && code->size <= MIB)
		instructions_copy(heap, code);
	if (code->tier == V8_BASELINE)
		positions_of_baseline(heap, code, &list);
	else if (code->function)
		v8_positions_decode(heap, code->positions_word, &list);
	if (code->is_maglev && !list.count)
		v8_maglev_positions(heap, code, &list);
	else if (code->tier == V8_OPTIMISED)
		ok = inlinings_read(heap, code);
	code->position_count = list.count;
	if (list.count)
		code->positions = arena_copy(&heap->arena, list.at, list.count * sizeof(*list.at));
	vec_free(&list);
	return ok && v8_code_is_unchanged(heap, code);
}

size_t v8_code_places(const struct v8_code *code, uint64_t offset,
		      struct runtime_place places[V8_INLINED_MAX])
{
	uint64_t source = v8_positions_find(code->positions, code->position_count, offset);

	for (size_t count = 0; count < V8_INLINED_MAX;) {
		size_t index = source >> V8_INLINING_SHIFT & V8_INLININGS_MAX;
		int32_t position = source & 1 ? -1 : (int32_t)(source >> 1 & 0x3fffffff) - 1;

		if (!index) {
			places[count++] = v8_function_place(code->function, position);
			return count;
		}
		if (index > code->inlining_count)
			break;

		const struct v8_inlining *inlining = &code->inlinings[index - 1];

		/* A builtin that was inlined has no script. */
		if (inlining->function)
			places[count++] = v8_function_place(inlining->function, position);
		source = inlining->call;
		if ((source >> V8_INLINING_SHIFT & V8_INLININGS_MAX) >= index)
			break;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the code object at an address, and the function that it was compiled from. */
#include "symbols/runtime/v8/code.h"

#define SEARCH_MAX MIB

enum {
	PAGE = 4096,
	CODE_ALIGNMENT = 32,
	KIND_REGEXP = 3,
	STREAM_CODE = 8,    /* an InstructionStream's Code */
	WRAPPED_OBJECT = 8, /* in a SharedFunctionInfoWrapper or an InterpreterData */
};

static void code_add_witness(struct v8_code *code, size_t index, const struct v8_object *object,
			     int32_t offset)
{
	code->witnesses[V8_FUNCTION_WITNESSES + index] =
		(struct v8_witness){ object->address + (uint64_t)offset, v8_field(object, offset) };
}

/* Baseline code, and then a profiler's trampoline, may stand between a function and its bytecode.
 */
static struct v8_object bytecode_behind(struct v8_heap *heap, uint64_t word)
{
	struct v8_object object = v8_object_read(heap, word);

	if (object.type == heap->layout.type_code)
		object = v8_object_read(heap, v8_field(&object, heap->layout.code_data));
	if (object.type == heap->layout.type_interpreter_data)
		object = v8_object_read(heap, v8_field(&object, WRAPPED_OBJECT));
	return object;
}

uint64_t v8_bytecode_positions(struct v8_heap *heap, uint64_t shared)
{
	struct v8_object object = v8_object_read(heap, shared);

	object = bytecode_behind(heap, v8_field(&object, heap->layout.shared_data));
	return object.type == heap->layout.type_bytecode
		       ? v8_field(&object, heap->layout.bytecode_positions)
		       : 0;
}

bool v8_code_of_bytecode(struct v8_heap *heap, uint64_t word, uint64_t shared, struct v8_code *code)
{
	const struct v8_layout *layout = &heap->layout;

	*code = (struct v8_code){ .tier = V8_BYTECODE, .shared = shared, .bytecode = word };
	code->function = v8_function_read(heap, shared, code->witnesses);
	if (!code->function)
		return false;

	struct v8_object bytecode = bytecode_behind(heap, code->witnesses[0].value);

	code->start = bytecode.address + (uint64_t)layout->bytecode_data;
	code->size = v8_field(&bytecode, layout->array_length) >> 32;
	code->identity = code->function->identity;
	code->positions_word = v8_field(&bytecode, layout->bytecode_positions);
	code_add_witness(code, 0, &bytecode, 0);
	code_add_witness(code, 1, &bytecode, layout->bytecode_positions);
	code_add_witness(code, 2, &bytecode, layout->array_length);
	return bytecode.type == layout->type_bytecode && bytecode.address + 1 == word;
}

static bool code_read_optimised(struct v8_heap *heap, struct v8_code *code)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object deopt = v8_object_read(heap, code->deopt_word);

	code->shared = v8_array_item(heap, &deopt, layout->deopt_shared);

	struct v8_object shared = v8_object_read(heap, code->shared);

	if (shared.type != layout->type_shared)
		code->shared = v8_field(&shared, WRAPPED_OBJECT);
	code->function = v8_function_read(heap, code->shared, code->witnesses);
	if (!code->function)
		return false;
	code->identity =
		map_mix(code->function->identity, v8_array_item(heap, &deopt, layout->deopt_id));
	code_add_witness(code, 3, &deopt, layout->array_data + 8 * layout->deopt_id);
	return true;
}

static bool code_read(struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object header = v8_object_read(heap, address + 1), object = header;

	*code = (struct v8_code){ .start = address + (uint64_t)layout->header_size };
	if (layout->type_instruction_stream) {
		object = v8_object_read(heap, v8_field(&header, STREAM_CODE));
		if (v8_field(&object, layout->code_start) != code->start)
			return false;
	}
	if (object.type != layout->type_code)
		return false;

	int32_t kind = (int32_t)v8_field32(&object, layout->code_flags) & layout->kind_mask;

	code->size = v8_field32(&object, layout->code_size);
	code->positions_word = v8_field(&object, layout->code_positions);
	code_add_witness(code, 0, &header, 0);
	code_add_witness(code, 1, &header, STREAM_CODE);
	code_add_witness(code, 2, &object, layout->code_data);
	if (kind > layout->kind_baseline) {
		code->tier = V8_OPTIMISED;
		code->is_maglev = kind == layout->kind_baseline + 1;
		code->deopt_word = v8_field(&object, layout->code_data);
		return code_read_optimised(heap, code);
	}
	if (kind == layout->kind_baseline) {
		struct v8_object bytecode = bytecode_behind(heap, object.address + 1);

		code->tier = V8_BASELINE;
		code->bytecode = bytecode.address + 1;
		code->identity = map_mix(code->bytecode, code->size);
		return bytecode.type == layout->type_bytecode;
	}
	code->tier = kind == KIND_REGEXP ? V8_REGEXP : V8_STUB;
	code->identity = map_mix(code->tier, code->size);
	return true;
}

/*
 * A function points at its newest code, which need not be the one that ran. But instructions
 * follow a header that starts with a known map, so the nearest such word below is theirs.
 */
bool v8_code_find(struct v8_heap *heap, uint64_t address, uint64_t floor, struct v8_code *code)
{
	const struct v8_layout *layout = &heap->layout;
	int type = layout->type_instruction_stream ?: layout->type_code;
	uint64_t words[PAGE / 8], header_size = (uint64_t)layout->header_size & ~7ull;
	uint64_t at = (address & -(uint64_t)CODE_ALIGNMENT) - header_size, page = 1;

	floor = MAX(floor, sub_or_zero(address, SEARCH_MAX));
	for (; at >= floor && at <= address; at -= CODE_ALIGNMENT) {
		if (page != at - at % PAGE) {
			page = at - at % PAGE;
			if (!memory_read(heap->memory, page, words, PAGE))
				return false;
		}
		if (v8_map_type(heap, words[at % PAGE / 8]) == type)
			return code_read(heap, at, code) && address - code->start < code->size;
	}
	return false;
}

bool v8_code_is_unchanged(struct v8_heap *heap, const struct v8_code *code)
{
	struct memory_range ranges[V8_WITNESSES];
	uint64_t then[V8_WITNESSES], now[V8_WITNESSES];
	size_t count = 0;

	for (size_t i = 0; i < V8_WITNESSES; i++) {
		if (!code->witnesses[i].address)
			continue;
		then[count] = code->witnesses[i].value;
		ranges[count] = (struct memory_range){ code->witnesses[i].address, &now[count], 8 };
		count++;
	}
	return heap->memory->read(heap->memory, ranges, count) == count &&
	       !memcmp(then, now, count * sizeof(*now));
}

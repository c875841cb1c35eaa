/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where one build of V8 keeps the fields that we read. Offsets are in bytes. */
#pragma once

#include "symbols/runtime/file.h"

#define V8_KNOWN_VERSIONS "V8 10.2, 11.3, 12.4 and 13.6, which are in Node.js 18, 20, 22 and 24"

enum {
	V8_OPERAND_SCALES = 3,
	V8_BYTECODES_MAX = 256,
};

struct v8_layout {
	int32_t major, minor, tagged_size;

	/* Instance types. The first is 0 where a Code object holds its own instructions. */
	int32_t type_instruction_stream, type_code, type_bytecode, type_interpreter_data;
	int32_t type_map, type_shared, type_scope_info, type_script, type_array, first_nonstring;

	int32_t map_type, array_length, array_data, closure_shared;
	int32_t string_length, string_chars, string_first, string_second, string_offset;
	int32_t shared_data, shared_scope_info, shared_script, scope_first_variable;
	int32_t script_source, script_name, script_line_offset, script_id, script_arguments;
	int32_t bytecode_positions, bytecode_data;
	int32_t code_data, code_positions, code_start, code_flags, code_size;
	int32_t header_size; /* of the object that holds instructions */
	int32_t kind_mask, kind_baseline;

	/* Indexes into optimised code's DeoptimizationData. */
	int32_t deopt_literals, deopt_id, deopt_shared, deopt_inlinings;

	/* From the frame pointer. */
	int32_t frame_context, frame_closure, frame_bytecode, frame_offset;
	int32_t register_bytecode, register_offset;

	/* A digit for each opcode of a deoptimisation point; NULL if Maglev's are not known. */
	const char *translation_operands;

	/* The length of each bytecode, by operand scale. A stripped file may lack them. */
	int32_t bytecode_count;
	uint8_t bytecode_sizes[V8_OPERAND_SCALES * V8_BYTECODES_MAX];
};

/* False for a build that we cannot read; `major`, `minor` and `tagged_size` then say which. */
bool v8_layout_read(struct v8_layout *layout, const struct runtime_file *file);

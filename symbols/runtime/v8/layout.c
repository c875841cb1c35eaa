// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a layout from the v8dbg_ constants that V8 exports for debuggers. */
#include "symbols/runtime/v8/layout.h"

#include "base/text.h"

#define FIELD(name) offsetof(struct v8_layout, name)
#define ABSENT INT32_MIN

/* A name goes on with the field's C++ type, which changes between versions. */
static const struct constant {
	const char *prefix;
	size_t field;
	bool is_optional; /* some versions lack it: see add_unexported() */
} constants[] = {
	{ "TaggedSizeLog2", FIELD(tagged_size), false },
	{ "type_InstructionStream__", FIELD(type_instruction_stream), true },
	{ "type_Code__", FIELD(type_code), false },
	{ "type_BytecodeArray__", FIELD(type_bytecode), false },
	{ "type_InterpreterData__", FIELD(type_interpreter_data), false },
	{ "type_Map__", FIELD(type_map), false },
	{ "type_SharedFunctionInfo__", FIELD(type_shared), false },
	{ "type_ScopeInfo__", FIELD(type_scope_info), false },
	{ "type_Script__", FIELD(type_script), false },
	{ "type_FixedArray__", FIELD(type_array), false },
	{ "FirstNonstringType", FIELD(first_nonstring), false },
	{ "class_Map__instance_type__", FIELD(map_type), false },
	{ "class_FixedArrayBase__length__", FIELD(array_length), false },
	{ "class_FixedArray__data__", FIELD(array_data), false },
	{ "class_JSFunction__shared__", FIELD(closure_shared), false },
	{ "class_String__length__", FIELD(string_length), false },
	{ "class_SeqOneByteString__chars__", FIELD(string_chars), false },
	{ "class_ConsString__first__", FIELD(string_first), false },
	{ "class_ConsString__second__", FIELD(string_second), false },
	{ "class_SlicedString__offset__", FIELD(string_offset), false },
	{ "class_SharedFunctionInfo__name_or_scope_info__", FIELD(shared_scope_info), false },
	{ "class_SharedFunctionInfo__script_", FIELD(shared_script), false },
	{ "scopeinfo_idx_first_vars", FIELD(scope_first_variable), false },
	{ "class_Script__source__", FIELD(script_source), false },
	{ "class_Script__name__", FIELD(script_name), false },
	{ "class_Script__eval_from_shared_or_wrapped_arg", FIELD(script_arguments), false },
	{ "class_BytecodeArray__data__", FIELD(bytecode_data), false },
	{ "class_Code__instruction_start__", FIELD(code_start), true },
	{ "class_Code__flags__", FIELD(code_flags), true },
	{ "class_Code__instruction_size__", FIELD(code_size), true },
	{ "class_InstructionStream__instruction_start__", FIELD(header_size), true },
	{ "CodeKindFieldMask", FIELD(kind_mask), false },
	{ "CodeKindBaseline", FIELD(kind_baseline), false },
	{ "DeoptimizationDataLiteralArrayIndex", FIELD(deopt_literals), true },
	{ "DeoptimizationDataOptimizationIdIndex", FIELD(deopt_id), true },
	{ "DeoptimizationDataSharedFunctionInfoIndex", FIELD(deopt_shared), true },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", FIELD(deopt_shared), true },
	{ "DeoptimizationDataInliningPositionsIndex", FIELD(deopt_inlinings), true },
	{ "off_fp_context", FIELD(frame_context), false },
	{ "off_fp_function", FIELD(frame_closure), false },
	{ "off_fp_bytecode_array", FIELD(frame_bytecode), false },
	{ "off_fp_bytecode_offset", FIELD(frame_offset), false },
	{ "InterpreterBytecodeArrayRegister", FIELD(register_bytecode), true },
	{ "InterpreterBytecodeOffsetRegister", FIELD(register_offset), true },
};

struct reading {
	struct v8_layout *layout;
	const struct runtime_file *file;
};

static int32_t *field_of(struct v8_layout *layout, const struct constant *constant)
{
	return (int32_t *)((char *)layout + constant->field);
}

static void read_constant(void *context, const char *name, uint64_t address, uint64_t size UNUSED)
{
	const struct reading *reading = context;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (text_starts_with(name + strlen("v8dbg_"), constants[i].prefix))
			runtime_file_read(reading->file, address,
					  field_of(reading->layout, &constants[i]),
					  sizeof(int32_t));
}

static void read_internal(void *context, const char *name, uint64_t address, uint64_t size)
{
	const struct reading *reading = context;
	struct v8_layout *layout = reading->layout;

	if (!strcmp(name, "_ZN2v88internal7Version6major_E"))
		runtime_file_read(reading->file, address, &layout->major, sizeof(int32_t));
	else if (!strcmp(name, "_ZN2v88internal7Version6minor_E"))
		runtime_file_read(reading->file, address, &layout->minor, sizeof(int32_t));
	else if (!strcmp(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE") &&
		 size <= sizeof(layout->bytecode_sizes) &&
		 runtime_file_read(reading->file, address, layout->bytecode_sizes, size))
		layout->bytecode_count = (int32_t)(size / V8_OPERAND_SCALES);
}

static void read_symbol(void *context, const char *name, uint64_t address, uint64_t size)
{
	if (*name == '_')
		read_internal(context, name, address, size);
	else if (text_starts_with(name, "v8dbg_"))
		read_constant(context, name, address, size);
}

/*
 * V8 makes its constants by matching patterns in its own source, and each version misses some.
 * These fill the gaps, for the versions that tests/full/node.sh runs.
 */
static bool add_unexported(struct v8_layout *layout)
{
	layout->shared_data = 8;
	layout->script_line_offset = 24;
	layout->script_id = 64;
	layout->bytecode_positions = layout->major < 12 ? 32 : 24;
	layout->code_data = layout->major < 12 ? 16 : 8;
	layout->code_positions = layout->code_data + 8;
	if (layout->major == 10 && layout->minor == 2) {
		layout->type_instruction_stream = 0;
		layout->header_size = layout->code_start;
		layout->deopt_literals = 2;
		layout->deopt_id = 5;
		layout->deopt_shared = 6;
		layout->deopt_inlinings = 7;
		return true;
	}
	if (layout->major == 11 && layout->minor == 3) {
		layout->code_start = 40;
		layout->code_flags = 48;
		layout->code_size = 56;
		return true;
	}
	if (layout->major == 13 && layout->minor == 6) {
		layout->translation_operands = "643321343331003311101111111111111111101111121";
		return true;
	}
	return layout->major == 12 && layout->minor == 4;
}

bool v8_layout_read(struct v8_layout *layout, const struct runtime_file *file)
{
	bool is_whole = true;

	*layout = (struct v8_layout){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		*field_of(layout, &constants[i]) = constants[i].is_optional ? 0 : ABSENT;
	runtime_file_symbols(file, "", read_symbol, &(struct reading){ layout, file });
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = *field_of(layout, &constants[i]);

		is_whole &= value > -256 && value < 1024;
	}
	layout->tagged_size = 1 << (layout->tagged_size & 3);
	return is_whole && layout->tagged_size == 8 && add_unexported(layout);
}

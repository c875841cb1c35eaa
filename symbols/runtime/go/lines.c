// SPDX-License-Identifier: GPL-2.0-or-later
/* Lines and inlined calls from Go's function table. */
#include "symbols/runtime/go/lines.h"

#include "symbols/elf/go.h"

enum {
	INLINE_DEPTH_MAX = 128
};

struct inlined_call {
	uint32_t name;
	uint32_t parent_pc; /* from the function's start: an instruction on the line of the call */
};

/* Reads a runtime.inlinedCall. Its checks fail if a later Go keeps the trees elsewhere. */
static bool read_inlined_call(struct binary *binary, const struct go_function *function,
			      int64_t index, struct inlined_call *call)
{
	const struct go_table *table = binary->go;
	size_t size = table->is_1_20 ? 16 : 20, name_at = table->is_1_20 ? 4 : 12;
	uint8_t bytes[20];

	if (!table->function_data || function->inline_tree == UINT32_MAX ||
	    binary_read(binary,
			table->function_data + function->inline_tree + (uint64_t)index * size,
			bytes, size) != size)
		return false;
	memcpy(call, bytes + name_at, sizeof(*call));
	return call->parent_pc < function->size && *go_table_name(table, call->name) &&
	       (!call->name || !*go_table_name(table, call->name - 1));
}

/* Returns how many places the address has, or 0 if its inlined calls cannot be read. */
static size_t find_places(struct binary *binary, const struct go_function *function,
			  uint64_t address, struct debuginfo_place *places)
{
	const struct go_table *table = binary->go;

	for (size_t depth = 0; depth < INLINE_DEPTH_MAX; depth++) {
		int64_t index = go_table_value(table, function, function->inlined, address);
		int64_t file = go_table_value(table, function, function->files, address);
		int64_t line = go_table_value(table, function, function->lines, address);
		struct inlined_call call;

		places[depth] =
			(struct debuginfo_place){ .file = go_table_file(table, function, file),
						  .line = (uint32_t)MAX(line, 0) };
		if (index < 0)
			return depth + 1;
		if (!read_inlined_call(binary, function, index, &call))
			return 0;
		places[depth].function = go_table_name(table, call.name);
		address = function->start + call.parent_pc;
	}
	return 0;
}

bool go_lines_lookup(struct binary *binary, const uint64_t *offsets, size_t count,
		     debuginfo_found *found, void *context)
{
	struct debuginfo_place places[INLINE_DEPTH_MAX];
	bool is_whole = true;

	if (!binary || !binary->is_readable)
		return false;
	binary_symbol(&binary->module, binary->layout.entry); /* reads the table */
	for (size_t i = 0; i < count; i++) {
		const struct go_function *function = go_table_find(binary->go, offsets[i]);
		size_t depth = function ? find_places(binary, function, offsets[i], places) : 0;

		if (depth)
			found(context, i, places, depth);
		is_whole &= depth || !function;
	}
	return binary->go && is_whole;
}

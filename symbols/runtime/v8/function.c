// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the names of functions, and the paths and line ends of their scripts. */
#include "symbols/runtime/v8/function.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/text.h"

#define SOURCE_UNITS_MAX (64u << 20)

/* A ScopeInfo is a row of slots, some of which its flags leave out. */
enum {
	SCOPE_FLAGS = 1,
	SCOPE_LOCAL_COUNT = 3,
	SCOPE_POSITIONS = 4, /* if the variables start later; otherwise they follow the names */
	SCOPE_LISTED_LOCALS_MAX = 74, /* the names of more are in one hash table */

	SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
	SCOPE_HAS_NAME = 3 << 12,
	SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

struct line_scan {
	VEC(uint32_t) starts;
	uint32_t position;
	uint16_t previous;
};

static void scan_lines(void *context, const uint16_t *units, size_t count)
{
	struct line_scan *scan = context;

	for (size_t i = 0; i < count; i++) {
		uint16_t unit = units[i];

		if (unit > '\r' && (unit | 1) != 0x2029)
			continue;
		if (unit == '\n' && (i ? units[i - 1] : scan->previous) == '\r')
			scan->starts.at[scan->starts.count - 1]++;
		else if (unit == '\n' || unit >= '\r')
			vec_push(&scan->starts, scan->position + (uint32_t)i + 1);
	}
	scan->position += (uint32_t)count;
	scan->previous = units[count - 1];
}

/* ES modules are named by URL. */
static void path_from_url(char *name)
{
	if (!text_starts_with(name, "file:///"))
		return;
	for (const char *from = name + strlen("file://"); *from && !strchr("?#", *from); name++) {
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			*name = (char)strtol((char[]){ from[1], from[2], 0 }, NULL, 16);
			from += 3;
		} else {
			*name = *from++;
		}
	}
	*name = 0;
}

static const struct v8_script *script_read(struct v8_heap *heap, const struct v8_object *object)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t word = v8_field(object, layout->script_source);
	struct v8_object source = v8_object_read(heap, word);
	AUTO_FREE char *name = v8_string_text(heap, v8_field(object, layout->script_name));

	if (!name || source.type == V8_NO_TYPE)
		return NULL;

	/* Each worker thread numbers its own scripts. */
	uint32_t length =
		v8_is_string(heap, &source) ? v8_field32(&source, layout->string_length) : 0;
	uint64_t identity = map_mix(XXH3_64bits(name, strlen(name)),
				    v8_field(object, layout->script_id) | length);
	struct v8_script *script = map_get_pointer(&heap->scripts, identity);
	struct line_scan scan = { 0 };

	if (script)
		return script;

	/* A CommonJS module is compiled as a function, and so has a list of arguments. */
	bool is_module = text_starts_with(name, "file:") ||
			 v8_object_read(heap, v8_field(object, layout->script_arguments)).type ==
				 layout->type_array;

	path_from_url(name);
	script = arena_alloc(&heap->arena, sizeof(*script));
	*script = (struct v8_script){
		.identity = identity,
		.first_read = clock_now(),
		.path = *name ? arena_strdup(&heap->arena, name) : NULL,
		.is_library = text_starts_with(name, "node:") || strstr(name, "/node_modules/"),
		.is_module = is_module,
		.line_offset = v8_smi(v8_field(object, layout->script_line_offset)),
	};
	vec_push(&scan.starts, 0);
	if (length <= SOURCE_UNITS_MAX && v8_string_read(heap, word, length, scan_lines, &scan)) {
		script->line_count = scan.starts.count;
		script->line_starts = arena_copy(&heap->arena, scan.starts.at,
						 scan.starts.count * sizeof(uint32_t));
	}
	vec_free(&scan.starts);
	map_put_pointer(&heap->scripts, identity, script);
	return script;
}

static uint32_t script_line(const struct v8_script *script, int32_t position)
{
	size_t low = 0, high = script->line_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (script->line_starts[middle] <= (uint32_t)position)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (uint32_t)MAX((int64_t)low + script->line_offset, 0) : 0;
}

struct scope {
	uint64_t name, inferred_name, start, end;
};

static uint64_t scope_slot(struct v8_heap *heap, const struct v8_object *info, uint64_t index)
{
	return index < V8_OBJECT_WORDS ? info->words[index]
				       : memory_u64(heap->memory, info->address + 8 * index);
}

static struct scope scope_read(struct v8_heap *heap, const struct v8_object *info)
{
	uint64_t word = info->words[SCOPE_FLAGS], locals = info->words[SCOPE_LOCAL_COUNT] >> 32;
	uint64_t flags = v8_is_smi(word) ? word >> 32 : word;
	uint64_t first = (uint64_t)heap->layout.scope_first_variable + 1;
	uint64_t at = first + locals + (locals <= SCOPE_LISTED_LOCALS_MAX ? locals : 1);
	struct scope scope = { 0 };

	if (flags & SCOPE_HAS_CLASS_VARIABLE)
		at++;
	if (flags & SCOPE_HAS_NAME) {
		scope.name = scope_slot(heap, info, at);
		at += 2;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME)
		scope.inferred_name = scope_slot(heap, info, at++);
	if (first > SCOPE_POSITIONS)
		at = SCOPE_POSITIONS;
	scope.start = scope_slot(heap, info, at);
	scope.end = scope_slot(heap, info, at + 1);
	return scope;
}

/* As V8's own profiler has it. The caller frees it. */
static char *scope_name(struct v8_heap *heap, const struct scope *scope)
{
	char *name = v8_string_text(heap, scope->name);

	if (!name || *name)
		return name;
	free(name);
	name = v8_string_text(heap, scope->inferred_name);
	if (!name || *name)
		return name;
	free(name);
	return mem_strdup("(anonymous)");
}

static struct v8_witness witness(const struct v8_object *object, int32_t offset)
{
	return (struct v8_witness){ object->address + (uint64_t)offset, v8_field(object, offset) };
}

const struct v8_function *v8_function_read(struct v8_heap *heap, uint64_t word,
					   struct v8_witness *witnesses)
{
	const struct v8_layout *layout = &heap->layout;
	struct v8_object shared = v8_object_read(heap, word);

	if (shared.type != layout->type_shared)
		return NULL;

	struct v8_object info = v8_object_read(heap, v8_field(&shared, layout->shared_scope_info));
	struct v8_object object = v8_object_read(heap, v8_field(&shared, layout->shared_script));

	if (info.type != layout->type_scope_info || object.type != layout->type_script)
		return NULL;

	struct scope scope = scope_read(heap, &info);
	const struct v8_script *script = script_read(heap, &object);
	AUTO_FREE char *name = scope_name(heap, &scope);

	if (!script || !name || !v8_is_smi(scope.start) || !v8_is_smi(scope.end))
		return NULL;
	if (witnesses) {
		witnesses[0] = witness(&shared, layout->shared_data);
		witnesses[1] = witness(&shared, layout->shared_scope_info);
		witnesses[2] = witness(&shared, layout->shared_script);
		witnesses[3] = witness(&object, layout->script_id);
	}

	/*
	 * A module's wrapper function has the same extent as its script, but has parameters. A dead
	 * function may point at a newer script, whose own function must not inherit its name.
	 */
	uint64_t identity = map_mix(map_mix(script->identity, scope.start | scope.end >> 32),
				    info.words[SCOPE_FLAGS + 1] ^ XXH3_64bits(name, strlen(name)));
	struct v8_function *known = map_get_pointer(&heap->functions, identity);

	if (known)
		return known;

	struct v8_function function = { identity, arena_strdup(&heap->arena, name), script,
					v8_smi(scope.start), v8_smi(scope.end) };

	known = arena_copy(&heap->arena, &function, sizeof(function));
	map_put_pointer(&heap->functions, identity, known);
	return known;
}

struct runtime_place v8_function_place(const struct v8_function *function, int32_t position)
{
	const struct v8_script *script = function->script;
	/* The entry's position is that of the keyword or name, a little before `start`. */
	bool is_inside = position >= 0 && position <= function->end;

	return (struct runtime_place){
		.function = function->name,
		.file = script->path,
		.line = is_inside ? script_line(script, MAX(position, function->start)) : 0,
		.first_line = script_line(script, MAX(function->start, 0)),
		.flags = script->is_library ? FUNCTION_LIBRARY : 0,
	};
}

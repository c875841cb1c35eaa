// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/open_segment.h"

/* A larger "function" is a symbol over a whole section, whose code nobody would read. */
#define CODE_LIMIT MIB

struct open_segment *open_segment_create(uint32_t number, uint64_t start, bool no_lines)
{
	struct open_segment *segment = mem_new(struct open_segment);

	builder_init(&segment->builder, number, start);
	segment->number = number;
	segment->no_lines = no_lines;
	vec_extend(&segment->frames, schemas[TABLE_FRAME].reserved);
	vec_extend(&segment->stacks, schemas[TABLE_STACK].reserved);
	return segment;
}

void open_segment_destroy(struct open_segment *segment)
{
	vec_for_each(slot, &segment->modules) {
		struct open_segment_module *module = *slot;

		module_release(module->module);
		map_deinit(&module->frames);
		map_deinit(&module->named);
		vec_free(&module->want_lines);
		vec_free(&module->want_code);
		vec_free(&module->provisional);
		free(module);
	}
	vec_free(&segment->modules);
	vec_free(&segment->frames);
	vec_free(&segment->stacks);
	vec_free(&segment->leaves);
	vec_free(&segment->hashes);
	map_deinit(&segment->stack_index);
	map_deinit(&segment->module_index);
	hot_source_deinit(&segment->hot_source);
	builder_deinit(&segment->builder);
	free(segment);
}

static struct open_segment_module *open_segment_module(struct open_segment *segment,
						       struct module *module)
{
	struct open_segment_module *known =
		map_get_pointer(&segment->module_index, (uintptr_t)module);

	if (known)
		return known;

	const struct module_info *info = module_info(module);

	known = mem_new(struct open_segment_module);
	module_hold(module);
	known->module = module;
	known->row.id = builder_new_id(&segment->builder, TABLE_MODULE);
	known->row.path = builder_text(&segment->builder, info->path);
	known->row.build_id = builder_text(&segment->builder, info->build_id);
	known->row.advice = builder_text(&segment->builder, info->advice);
	known->row.stamp = info->stamp;
	known->row.kind = info->kind;
	known->row.arch = info->arch;
	known->row.flags = info->flags;
	builder_add(&segment->builder, TABLE_MODULE, &known->row);
	vec_push(&segment->modules, known);
	map_put_pointer(&segment->module_index, (uintptr_t)module, known);
	return known;
}

void open_segment_set_status(struct open_segment *segment, struct open_segment_module *module,
			     unsigned flags, const char *advice)
{
	text_id text = builder_text(&segment->builder, advice);

	if (module->row.flags == flags && module->row.advice == text)
		return;
	module->row.flags = flags;
	module->row.advice = text;
	builder_add(&segment->builder, TABLE_MODULE, &module->row);
}

void open_segment_set_location(struct open_segment *segment,
			       const struct open_segment_module *module, uint32_t frame,
			       uint32_t location)
{
	struct open_segment_frame *known = &segment->frames.at[frame];
	union tables *unsent = &segment->builder.chunk->rows;

	if (known->row < unsent->frames.count && unsent->frames.at[known->row].id == frame) {
		unsent->frames.at[known->row].location = location;
		return;
	}
	known->row = unsent->frames.count;
	builder_add(&segment->builder, TABLE_FRAME,
		    &(struct frame_row){ frame, module->row.id, location, known->offset });
}

/* Sends the frame with its symbol's name, and returns whether a better one may yet appear. */
static bool open_segment_name_frame(struct open_segment *segment,
				    struct open_segment_module *module, uint32_t id)
{
	struct open_segment_frame *frame = &segment->frames.at[id];
	struct declaration declaration;
	struct symbol symbol = module_function(module->module, frame->offset, &declaration);
	struct function_row row = { .name = builder_text(&segment->builder, symbol.name),
				    .module = module->row.id,
				    .start = symbol.start,
				    .size = symbol.size,
				    .file = builder_text(&segment->builder, declaration.file),
				    .column = declaration.column,
				    .flags = module_function_flags(module->module, symbol.name) };
	uint32_t function = builder_function(&segment->builder, &row);

	if (frame->function && frame->function == function)
		return symbol.provisional;
	frame->function = function;
	frame->name = row.name;
	frame->flags = (uint8_t)row.flags;
	frame->start = symbol.start;
	frame->size = symbol.size;
	frame->class = wait_classify(symbol.name, module->row.kind == MODULE_KERNEL);
	open_segment_set_location(segment, module, id,
				  builder_location(&segment->builder,
						   &(struct location_row){ .function = function }));
	return symbol.provisional;
}

/* Demangling costs more than the rest of a frame, so one of the same function is copied if known.
 */
static bool open_segment_copy_name(struct open_segment *segment, struct open_segment_module *module,
				   uint32_t id)
{
	struct open_segment_frame *frame = &segment->frames.at[id];
	uint64_t key = module_function_key(module->module, frame->offset);
	uint64_t first = map_get(&module->named, key);

	if (!first) {
		if (key)
			map_put(&module->named, key, id);
		return false;
	}

	const struct open_segment_frame *named = &segment->frames.at[first];

	*frame = (struct open_segment_frame){ .offset = frame->offset,
					      .start = named->start,
					      .size = named->size,
					      .function = named->function,
					      .name = named->name,
					      .flags = named->flags,
					      .class = named->class };
	open_segment_set_location(
		segment, module, id,
		builder_location(&segment->builder,
				 &(struct location_row){ .function = frame->function }));
	return true;
}

/* A runtime's frame comes with its lines and inlined calls. False for any other frame. */
static bool open_segment_name_runtime_frame(struct open_segment *segment,
					    struct open_segment_module *module, uint32_t id)
{
	struct open_segment_frame *frame = &segment->frames.at[id];
	struct builder *builder = &segment->builder;
	const struct runtime_place *places;
	uint32_t location = 0;

	for (size_t i = module_places(module->module, frame->offset, &places); i--;) {
		struct function_row function = { .name = builder_text(builder, places[i].function),
						 .module = module->row.id,
						 .file = builder_text(builder, places[i].file),
						 .line = places[i].first_line,
						 .flags = places[i].flags };
		uint32_t function_id = builder_function(builder, &function);

		frame->function = frame->function ?: function_id;
		location = builder_location(builder, &(struct location_row){ function_id, location,
									     function.file,
									     places[i].line });
	}
	if (location)
		open_segment_set_location(segment, module, id, location);
	return location;
}

uint32_t open_segment_frame(struct open_segment *segment, struct frame frame)
{
	struct open_segment_module *module = open_segment_module(segment, frame.module);
	uint32_t id = (uint32_t)map_get(&module->frames, frame.offset);

	if (id)
		return id;
	id = builder_new_id(&segment->builder, TABLE_FRAME);
	map_put(&module->frames, frame.offset, id);
	vec_push(&segment->frames, (struct open_segment_frame){ .offset = frame.offset });
	if (open_segment_name_runtime_frame(segment, module, id))
		return id;
	if (!open_segment_copy_name(segment, module, id) &&
	    open_segment_name_frame(segment, module, id))
		vec_push(&module->provisional, id);
	if (!segment->no_lines && module->row.kind == MODULE_FILE &&
	    !(module->row.flags & MODULE_UNREADABLE))
		vec_push(&module->want_lines, id);
	return id;
}

void open_segment_note_leaf(struct open_segment *segment, struct frame frame, uint32_t stack,
			    struct map *coded)
{
	if (stack / 64 >= segment->leaves.count)
		vec_extend(&segment->leaves, stack / 64 + 1 - segment->leaves.count);
	if (segment->no_lines || segment->leaves.at[stack / 64] >> stack % 64 & 1)
		return;
	segment->leaves.at[stack / 64] |= (uint64_t)1 << stack % 64;

	uint32_t id = segment->stacks.at[stack].frame;
	const struct open_segment_frame *known = &segment->frames.at[id];
	uint64_t key = map_mix(module_info(frame.module)->serial, known->start);

	if (!known->size || known->size > CODE_LIMIT || map_get(coded, key))
		return;
	map_put(coded, key, 1);

	struct open_segment_module *module = open_segment_module(segment, frame.module);

	vec_push(&module->want_code, id);
}

bool open_segment_retry_provisional(struct open_segment *segment)
{
	bool missing = false;

	vec_for_each(slot, &segment->modules) {
		struct open_segment_module *module = *slot;
		const struct module_info *info = module_info(module->module);
		size_t kept = 0;

		vec_for_each(id, &module->provisional)
			if (open_segment_name_frame(segment, module, *id))
				module->provisional.at[kept++] = *id;
		module->provisional.count = kept;
		missing |= kept != 0;
		if (info->kind == MODULE_JIT || info->kind == MODULE_GUEST ||
		    info->flags & MODULE_UNREADABLE)
			open_segment_set_status(segment, module, info->flags, info->advice);
	}
	return missing;
}

bool open_segment_wants_names(const struct open_segment *segment)
{
	vec_for_each(module, &segment->modules)
		if ((*module)->want_lines.count || (*module)->want_code.count)
			return true;
	return segment->in_job || segment->hot_source.wanted.count;
}

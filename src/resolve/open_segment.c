// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/open_segment.h"

/* A larger "function" is a symbol over a whole section, whose code nobody would read. */
#define CODE_LIMIT MIB

struct draft *draft_create(uint32_t number, uint64_t start, bool no_lines)
{
	struct draft *draft = mem_new(struct draft);

	builder_init(&draft->builder, number, start);
	draft->number = number;
	draft->no_lines = no_lines;
	vec_extend(&draft->frames, schemas[TABLE_FRAME].reserved);
	return draft;
}

void draft_destroy(struct draft *draft)
{
	vec_for_each(slot, &draft->modules) {
		struct draft_module *module = *slot;

		module_release(module->module);
		map_deinit(&module->frames);
		vec_free(&module->want_lines);
		vec_free(&module->want_code);
		vec_free(&module->provisional);
		free(module);
	}
	vec_free(&draft->modules);
	vec_free(&draft->frames);
	map_deinit(&draft->module_index);
	builder_deinit(&draft->builder);
	free(draft);
}

static struct draft_module *draft_module(struct draft *draft, struct module *module)
{
	struct draft_module *known = map_get_pointer(&draft->module_index, (uintptr_t)module);

	if (known)
		return known;

	const struct module_info *info = module_info(module);

	known = mem_new(struct draft_module);
	module_hold(module);
	known->module = module;
	known->row.id = builder_new_id(&draft->builder, TABLE_MODULE);
	known->row.path = builder_text(&draft->builder, info->path);
	known->row.build_id = builder_text(&draft->builder, info->build_id);
	known->row.advice = builder_text(&draft->builder, info->advice);
	known->row.kind = info->kind;
	known->row.arch = info->arch;
	known->row.flags = (uint8_t)info->flags;
	builder_add(&draft->builder, TABLE_MODULE, &known->row);
	vec_push(&draft->modules, known);
	map_put_pointer(&draft->module_index, (uintptr_t)module, known);
	return known;
}

void draft_set_status(struct draft *draft, struct draft_module *module, unsigned flags,
		      const char *advice)
{
	text_id text = builder_text(&draft->builder, advice);

	if (module->row.flags == flags && module->row.advice == text)
		return;
	module->row.flags = (uint8_t)flags;
	module->row.advice = text;
	builder_add(&draft->builder, TABLE_MODULE, &module->row);
}

void draft_set_location(struct draft *draft, const struct draft_module *module, uint32_t frame,
			uint32_t location)
{
	struct draft_frame *known = &draft->frames.at[frame];
	union tables *unsent = &draft->builder.chunk->rows;

	if (known->row < unsent->frames.count && unsent->frames.at[known->row].id == frame) {
		unsent->frames.at[known->row].location = location;
		return;
	}
	known->row = unsent->frames.count;
	builder_add(&draft->builder, TABLE_FRAME,
		    &(struct frame_row){ frame, module->row.id, location, known->offset });
}

/* Sends the frame with its symbol's name, and returns whether a better one may yet appear. */
static bool draft_name_frame(struct draft *draft, struct draft_module *module, uint32_t id)
{
	struct draft_frame *frame = &draft->frames.at[id];
	struct symbol symbol = module_symbol(module->module, frame->offset);
	struct function_row row = { builder_text(&draft->builder, symbol.name), module->row.id,
				    symbol.start, symbol.size };
	uint32_t function = builder_function(&draft->builder, &row);

	if (frame->function && frame->function == function)
		return symbol.provisional;
	frame->function = function;
	frame->start = symbol.start;
	frame->size = symbol.size;
	frame->role = module->row.kind == MODULE_KERNEL ? role_of_kernel_function(symbol.name)
							: role_of_user_function(symbol.name);
	draft_set_location(
		draft, module, id,
		builder_location(&draft->builder, &(struct location_row){ .function = function }));
	return symbol.provisional;
}

uint32_t draft_frame(struct draft *draft, struct frame frame)
{
	struct draft_module *module = draft_module(draft, frame.module);
	uint32_t id = (uint32_t)map_get(&module->frames, frame.offset);

	if (id)
		return id;
	id = builder_new_id(&draft->builder, TABLE_FRAME);
	map_put(&module->frames, frame.offset, id);
	vec_push(&draft->frames, (struct draft_frame){ .offset = frame.offset });
	if (draft_name_frame(draft, module, id))
		vec_push(&module->provisional, id);
	if (!draft->no_lines && module->row.kind == MODULE_FILE &&
	    !(module->row.flags & MODULE_UNREADABLE))
		vec_push(&module->want_lines, id);
	return id;
}

void draft_note_leaf(struct draft *draft, struct frame frame, uint32_t id, struct map *coded)
{
	struct draft_frame *known = &draft->frames.at[id];

	if (known->was_leaf || draft->no_lines)
		return;
	known->was_leaf = true;

	uint64_t key = map_mix(module_info(frame.module)->serial, known->start);

	if (!known->size || known->size > CODE_LIMIT || map_get(coded, key))
		return;
	map_put(coded, key, 1);

	struct draft_module *module = draft_module(draft, frame.module);

	vec_push(&module->want_code, id);
}

bool draft_retry_provisional(struct draft *draft)
{
	bool missing = false;

	vec_for_each(slot, &draft->modules) {
		struct draft_module *module = *slot;
		const struct module_info *info = module_info(module->module);
		size_t kept = 0;

		vec_for_each(id, &module->provisional)
			if (draft_name_frame(draft, module, *id))
				module->provisional.at[kept++] = *id;
		module->provisional.count = kept;
		missing |= kept != 0;
		if (info->kind == MODULE_JIT || info->kind == MODULE_GUEST ||
		    info->flags & MODULE_UNREADABLE)
			draft_set_status(draft, module, info->flags, info->advice);
	}
	return missing;
}

bool draft_wants_names(const struct draft *draft)
{
	vec_for_each(module, &draft->modules)
		if ((*module)->want_lines.count || (*module)->want_code.count)
			return true;
	return draft->in_job;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/name_job.h"

#include "resolve/resolver.h"
#include "symbols/dwarf/debuginfo.h"

struct name_request {
	uint64_t offset;
	uint32_t frame;
	const struct debuginfo_place *places; /* the answer */
	size_t place_count;
};

struct code_request {
	uint64_t start, size;
	void *bytes;
};

/* One module's share. The namer reads only `module` and the requests. */
struct name_part {
	struct open_segment *segment;
	struct open_segment_module *owner;
	struct module *module;
	VEC(struct name_request) names;
	VEC(struct code_request) code;
	struct debuginfo_status status;
	struct arena *arena;
};

struct name_job {
	VEC(struct name_part) parts;
	struct source_job source;
	struct arena arena;
};

struct namer {
	struct debuginfo *debuginfo;
};

void name_job_gather(struct name_job **job, struct open_segment *segment)
{
	if (segment->hot_source.wanted.count) {
		if (!*job)
			*job = mem_new(struct name_job);
		source_job_gather(&(*job)->source, &segment->hot_source);
	}
	vec_for_each(slot, &segment->modules) {
		struct open_segment_module *owner = *slot;
		const struct open_segment_frame *frames = segment->frames.at;

		if (!owner->want_lines.count && !owner->want_code.count)
			continue;
		if (!*job)
			*job = mem_new(struct name_job);

		struct name_part part = { segment, owner, owner->module, .arena = &(*job)->arena };

		vec_for_each(id, &owner->want_lines)
			vec_push(&part.names, (struct name_request){ .offset = frames[*id].offset,
								     .frame = *id });
		vec_for_each(id, &owner->want_code)
			vec_push(&part.code, (struct code_request){ frames[*id].start,
								    frames[*id].size, NULL });
		owner->want_lines.count = owner->want_code.count = 0;
		vec_push(&(*job)->parts, part);
		segment->in_job = true;
	}
}

void name_job_destroy(struct name_job *job)
{
	vec_for_each(part, &job->parts) {
		vec_free(&part->names);
		vec_free(&part->code);
	}
	vec_free(&job->parts);
	source_job_deinit(&job->source);
	arena_deinit(&job->arena);
	free(job);
}

static void name_part_apply_places(struct name_part *part, const struct name_request *request)
{
	struct builder *builder = &part->segment->builder;
	const struct open_segment_frame *frame = &part->segment->frames.at[request->frame];
	uint32_t location = 0;

	for (size_t i = request->place_count; i--;) {
		const struct debuginfo_place *place = &request->places[i];
		const struct declaration *declared = &place->declaration;
		bool inlined = i + 1 < request->place_count;
		struct location_row row = { frame->function, location,
					    builder_text(builder, place->file), place->line };

		if (place->function || inlined || declared->file || declared->column) {
			struct function_row function = {
				.name = place->function || inlined
						? builder_text(builder, place->function)
						: frame->name,
				.module = part->owner->row.id,
				.start = inlined ? 0 : frame->start,
				.size = inlined ? 0 : frame->size,
				.file = builder_text(builder, declared->file),
				.line = declared->line,
				.column = declared->column,
				.flags = frame->flags,
			};

			row.function = builder_function(builder, &function);
		}
		location = builder_location(builder, &row);
	}
	if (location)
		open_segment_set_location(part->segment, part->owner, request->frame, location);
}

static void name_part_apply_status(struct name_part *part)
{
	const struct module_info *info = module_info(part->module);
	unsigned flags = (info->flags & ~MODULE_NO_DEBUG_INFO) | part->status.flags;

	if (!(part->status.flags & (MODULE_NO_SYMBOLS | MODULE_NO_DEBUG_INFO | MODULE_DOWNLOADING)))
		flags &= ~MODULE_NO_SYMBOLS;
	open_segment_set_status(part->segment, part->owner, flags,
				*part->status.advice || !flags ? part->status.advice
							       : info->advice);
}

void name_job_apply(struct name_job *job)
{
	vec_for_each(part, &job->parts) {
		part->segment->in_job = false;
		vec_for_each(request, &part->names) {
			if (!part->status.withdrawn)
				name_part_apply_places(part, request);
			if (part->status.flags & MODULE_DOWNLOADING)
				vec_push(&part->owner->want_lines, request->frame);
		}
		vec_for_each(request, &part->code)
			builder_code(&part->segment->builder, part->owner->row.id, request->start,
				     request->bytes, request->size);
		if (part->names.count)
			name_part_apply_status(part);
	}
	source_job_apply(&job->source);
}

struct namer *namer_create(void)
{
	struct namer *namer = mem_new(struct namer);

	namer->debuginfo = debuginfo_create();
	return namer;
}

void namer_destroy(struct namer *namer)
{
	debuginfo_destroy(namer->debuginfo);
	free(namer);
}

static void namer_found(void *context, size_t index, const struct debuginfo_place *places,
			size_t count)
{
	struct name_part *part = context;
	struct debuginfo_place *copy = arena_copy(part->arena, places, count * sizeof(*places));

	for (size_t i = 0; i < count; i++) {
		if (copy[i].function)
			copy[i].function = arena_strdup(part->arena, copy[i].function);
		if (copy[i].declaration.file)
			copy[i].declaration.file =
				arena_strdup(part->arena, copy[i].declaration.file);
		copy[i].file = arena_strdup(part->arena, copy[i].file);
	}
	part->names.at[index].places = copy;
	part->names.at[index].place_count = count;
}

static int name_request_compare(const void *a, const void *b)
{
	return COMPARE(((const struct name_request *)a)->offset,
		       ((const struct name_request *)b)->offset);
}

void namer_run(struct namer *namer, struct name_job *job)
{
	vec_for_each(part, &job->parts) {
		AUTO_FREE uint64_t *offsets = mem_alloc(part->names.count, sizeof(*offsets));

		vec_sort(&part->names, name_request_compare);
		for (size_t i = 0; i < part->names.count; i++)
			offsets[i] = part->names.at[i].offset;
		if (part->names.count)
			part->status = debuginfo_lookup(namer->debuginfo, part->module, offsets,
							part->names.count, namer_found, part);
		vec_for_each(request, &part->code) {
			request->bytes = arena_alloc(part->arena, request->size);
			request->size =
				debuginfo_read_code(namer->debuginfo, part->module, request->start,
						    request->bytes, request->size);
		}
	}
	source_job_run(&job->source, namer->debuginfo);
}

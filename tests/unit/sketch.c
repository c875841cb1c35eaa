// SPDX-License-Identifier: GPL-2.0-or-later
#include "sketch.h"

#include "base/clock.h"
#include "recording/swap.h"
#include "unit.h"

static void sketch_describe(struct sketch *sketch)
{
	struct builder *builder = &sketch->builder;
	const struct event_type *own[] = { &event_type_calls, &event_type_alloc, &event_type_live };
	const struct event_row events[] = {
		{ SKETCH_CLOCK, builder_text(builder, "cpu-clock"), EVENT_TIME, 0, 1000, 0 },
		{ SKETCH_OFF_CPU, builder_text(builder, "off-cpu"), EVENT_TIME | EVENT_OFF_CPU, 1,
		  0, 1 },
		{ SKETCH_MEMBER, builder_text(builder, "instructions"), EVENT_MEMBER, 0, 0, 0 },
	};

	builder_add(builder, TABLE_RUN,
		    &(struct run_row){ .target = builder_text(builder, "sketch (10)"),
				       .flags = sketch->run_flags });
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		builder_add(builder, TABLE_EVENT, &events[i]);
	for (uint32_t i = 0; sketch->all_events && i < ARRAY_SIZE(own); i++)
		builder_add(builder, TABLE_EVENT,
			    &(struct event_row){ .id = SKETCH_CALLS + i,
						 .name = builder_text(builder, own[i]->name),
						 .flags = own[i]->flags,
						 .period = 1 });
	for (uint32_t i = 1; i <= 2; i++)
		builder_add(builder, TABLE_PROCESS,
			    &(struct process_row){ .id = builder_new_id(builder, TABLE_PROCESS),
						   .pid = 10 * i,
						   .serial = i,
						   .name = builder_text(builder, "sketch") });
	for (uint32_t i = 1; i <= SKETCH_THREADS; i++) {
		const char name[] = { 't', (char)('0' + i), '\0' };

		builder_add(builder, TABLE_THREAD,
			    &(struct thread_row){ .id = builder_new_id(builder, TABLE_THREAD),
						  .process = 2 - i % 2,
						  .tid = 100 + i,
						  .serial = 10 + i,
						  .name = builder_text(builder, name) });
	}
}

static void sketch_end_segment(struct sketch *sketch)
{
	builder_deinit(&sketch->builder);
	map_deinit(&sketch->modules);
	map_deinit(&sketch->frames);
}

void sketch_start_segment(struct sketch *sketch)
{
	uint32_t number = 0;

	if (sketch->builder.chunk) {
		number = sketch->builder.chunk->segment + 1;
		sketch_flush(sketch);
		sketch_end_segment(sketch);
	}
	builder_init(&sketch->builder, number, sketch->time);
	sketch_describe(sketch);
}

static uint32_t sketch_module(struct sketch *sketch, const char *path)
{
	struct builder *builder = &sketch->builder;
	struct module_row row = { .id = (uint32_t)map_get(&sketch->modules, site_hash(path)) };

	if (row.id)
		return row.id;
	row.id = builder_new_id(builder, TABLE_MODULE);
	row.path = builder_text(builder, path);
	row.kind = !strcmp(path, "[kernel]") ? MODULE_KERNEL
		   : !strcmp(path, "[jit]")  ? MODULE_JIT
					     : MODULE_FILE;
	builder_add(builder, TABLE_MODULE, &row);
	map_put(&sketch->modules, site_hash(path), row.id);
	return row.id;
}

static uint32_t sketch_call(struct sketch *sketch, uint32_t stack, struct frame_row frame)
{
	frame.id = (uint32_t)map_get(&sketch->frames, frame.location);
	if (!frame.id) {
		frame.id = builder_new_id(&sketch->builder, TABLE_FRAME);
		builder_add(&sketch->builder, TABLE_FRAME, &frame);
		map_put(&sketch->frames, frame.location, frame.id);
	}
	return builder_stack(&sketch->builder, stack, frame.id);
}

uint32_t sketch_stack(struct sketch *sketch, const char *stack)
{
	struct builder *builder = &sketch->builder;
	bool cut = text_starts_with(stack, "~;");
	AUTO_FREE char *copy = mem_strdup(stack + (cut ? 2 : 0));
	uint32_t id = cut ? STACK_END_COPY_CUT : STACK_END_COMPLETE;
	struct frame_row frame = { 0 };
	char *rest;

	for (char *word = strtok_r(copy, ";", &rest); word; word = strtok_r(NULL, ";", &rest)) {
		bool inlined = *word == '+';
		char *name = strchr(word, '!');

		if (!inlined && frame.location)
			id = sketch_call(sketch, id, frame);
		if (name)
			*name++ = '\0';
		if (!inlined)
			frame.module = sketch_module(sketch, name	       ? word
							     : sketch->program ? sketch->program
									       : "/bin/sketch");

		struct function_row function = { .name = builder_text(builder,
								      name ? name : word + inlined),
						 .module = frame.module };

		frame.location = builder_location(
			builder,
			&(struct location_row){ builder_function(builder, &function),
						inlined ? frame.location : 0,
						builder_text(builder, name ? "" : "/src/sketch.c"),
						name ? 0 : (uint32_t)strlen(word) });
	}
	return frame.location ? sketch_call(sketch, id, frame) : id;
}

void sketch_add(struct sketch *sketch, const char *stack, struct sample_row sample)
{
	sample.stack = sketch_stack(sketch, stack);
	builder_add(&sketch->builder, TABLE_SAMPLE, &sample);
	sketch->time = MAX(sketch->time, sample.time);
}

void sketch_run(struct sketch *sketch, const char *stack, unsigned count)
{
	struct sample_row sample = { .weight = MSEC,
				     .stack = sketch_stack(sketch, stack),
				     .thread = 1 };

	for (; count--; sketch->time += MSEC) {
		sample.time = sketch->time;
		builder_add(&sketch->builder, TABLE_SAMPLE, &sample);
	}
}

const struct profile *sketch_flush(struct sketch *sketch)
{
	struct chunk *chunk = builder_take(&sketch->builder, sketch->time);
	struct error err = { 0 };

	ck_assert_msg(profile_add(&sketch->profile, chunk, &err), "%s", err.message);
	chunk_release(chunk);
	return &sketch->profile;
}

void sketch_deinit(struct sketch *sketch)
{
	sketch_end_segment(sketch);
	profile_deinit(&sketch->profile);
}

void swapped_sketch_init(struct swapped_sketch *copy, const struct profile *profile)
{
	struct error err = { 0 };

	*copy = (struct swapped_sketch){ .profile.memory_target = 20 * KIB };
	vec_for_each(segment, &profile->segments) {
		struct chunk *chunk = segment_to_chunk(*segment);

		ck_assert_msg(budget_add(&copy->budget, &copy->profile, chunk, &err), "%s",
			      err.message);
		chunk_release(chunk);
	}
	ck_assert(swap_is_out(copy->profile.segments.at[0]));
}

void swapped_sketch_deinit(struct swapped_sketch *copy)
{
	profile_deinit(&copy->profile);
	budget_deinit(&copy->budget);
}

char *sketch_report(struct query query, const char *format, const char *view)
{
	static const struct filter everything;
	struct error err = { 0 };
	struct report report = { .query = query,
				 .view = view_find(view, &err),
				 .format = format_find(format, &err) };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!query.filter)
		report.query.filter = &everything;
	ck_assert_msg(report.view && report.format && report_write(out, &report, &err), "%s",
		      err.message);
	fclose(out);
	return text;
}

const struct sheet_row *sketch_row(const struct sheet *sheet, const char *name)
{
	size_t column = 0;

	while (!(sheet->columns.at[column].flags & COLUMN_NAME))
		column++;
	vec_for_each(row, &sheet->rows)
		if (!strcmp((*row)->cells[column].text, name))
			return *row;
	return NULL;
}

struct cell sketch_cell(const struct sheet *sheet, const char *name, const char *column)
{
	const struct sheet_row *row = sketch_row(sheet, name);
	int index = sheet_find_column(sheet, column);

	ck_assert_msg(row && index >= 0, "no %s for %s", column, name);
	return row->cells[index];
}

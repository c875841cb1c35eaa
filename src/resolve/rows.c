// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/rows.h"

static void rows_send(struct open_segment *segment, const struct raw_row *raw, uint32_t thread,
		      uint32_t stack)
{
	const struct schema *schema = &schemas[raw->table];
	size_t texts = 0;

	for (const struct field *field = schema->fields;
	     field < schema->fields + schema->field_count; field++) {
		if (field->refers && field->target == TABLE_TEXT)
			field_set(field, raw->row,
				  builder_text(&segment->builder, raw->texts[texts++]));
		else if (field->refers && field->target == TABLE_THREAD)
			field_set(field, raw->row, thread);
		else if (field->refers && field->target == TABLE_STACK)
			field_set(field, raw->row, stack);
	}
	builder_add(&segment->builder, raw->table, raw->row);
}

void rows_add(struct open_segment *segment, struct tasks *tasks, const struct raw_event *event,
	      uint32_t stack, uint64_t time)
{
	const struct schema *schema = &schemas[event->row.table];

	if (schema->kind == TABLE_READINGS)
		field_set(&schema->fields[0], event->row.row, time);
	rows_send(segment, &event->row,
		  event->pid ? thread_id(tasks_thread(tasks, event->pid, event->tid), segment) : 0,
		  stack);
}

static void description_free_row(struct raw_row *row)
{
	free(row->row);
	for (size_t i = 0; i < RAW_ROW_TEXTS; i++)
		free((char *)row->texts[i]);
}

void description_keep(struct description *description, const struct raw_row *row)
{
	const struct schema *schema = &schemas[row->table];
	uint64_t key = (uint64_t)row->table << 32 | field_get(&schema->fields[0], row->row);

	if (!map_get(&description->index, key)) {
		vec_extend(&description->rows, 1);
		map_put(&description->index, key, description->rows.count);
	}

	struct raw_row *kept = &description->rows.at[map_get(&description->index, key) - 1];

	description_free_row(kept);
	kept->table = row->table;
	kept->row = mem_copy(row->row, schema->row_size);
	for (size_t i = 0; i < RAW_ROW_TEXTS; i++)
		kept->texts[i] = row->texts[i] ? mem_strdup(row->texts[i]) : NULL;
}

void description_repeat(const struct description *description, struct open_segment *segment)
{
	vec_for_each(row, &description->rows)
		rows_send(segment, row, 0, 0);
}

void description_deinit(struct description *description)
{
	vec_for_each(row, &description->rows)
		description_free_row(row);
	vec_free(&description->rows);
	map_deinit(&description->index);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/open_segments.h"

#include "resolve/name_job.h"

/* Past this many, the oldest keeps its symbol-table names. */
enum {
	CLOSED_MAX = 6
};

void open_segments_init(struct open_segments *segments, const struct resolver_options *options)
{
	*segments =
		(struct open_segments){ .options = options,
					.current = open_segment_create(0, 0, options->no_lines) };
}

void open_segments_deinit(struct open_segments *segments)
{
	if (segments->job)
		name_job_destroy(segments->job);
	vec_for_each(segment, &segments->closed)
		open_segment_destroy(*segment);
	vec_free(&segments->closed);
	open_segment_destroy(segments->current);
	map_deinit(&segments->coded);
}

bool open_segments_is_full(const struct open_segments *segments)
{
	const struct builder *builder = &segments->current->builder;
	size_t size = 0;

	for (enum table_id id = 0; id < TABLES; id++)
		size += builder->sizes[id] * schemas[id].row_size;
	/* Names that come later need room too. */
	return size >= segments->options->segment_size || builder_fullness(builder) > 0.25;
}

static void open_segments_emit(const struct open_segments *segments, struct open_segment *segment,
			       uint64_t end)
{
	if (builder_has_rows(&segment->builder) || end > segment->builder.chunk->end)
		segments->options->emit(segments->options->context,
					builder_take(&segment->builder, end));
}

void open_segments_flush(struct open_segments *segments, uint64_t time)
{
	vec_for_each(segment, &segments->closed)
		open_segments_emit(segments, *segment, 0);
	open_segments_emit(segments, segments->current, time);
}

static void open_segments_drop(struct open_segments *segments, size_t index)
{
	open_segments_emit(segments, segments->closed.at[index], 0);
	open_segment_destroy(segments->closed.at[index]);
	vec_remove(&segments->closed, index, 1);
}

void open_segments_review(struct open_segments *segments)
{
	open_segment_retry_provisional(segments->current);
	for (size_t i = segments->closed.count; i--;)
		if (!open_segment_retry_provisional(segments->closed.at[i]) &&
		    !open_segment_wants_names(segments->closed.at[i]))
			open_segments_drop(segments, i);
}

/* Drops the oldest segment that no job points into, and says so if it wanted debug info. */
static void open_segments_give_up(struct open_segments *segments, uint64_t time)
{
	struct builder *builder = &segments->current->builder;
	size_t index = 0;

	while (segments->closed.at[index]->in_job && index + 1 < segments->closed.count)
		index++;
	if (open_segment_wants_names(segments->closed.at[index])) {
		text_id text =
			builder_text(builder, "Debug info came too late for a part of this run, "
					      "which has no lines or inlined calls.");

		builder_add(builder, TABLE_NOTICE, &(struct notice_row){ time, text });
	}
	open_segments_drop(segments, index);
}

void open_segments_rotate(struct open_segments *segments, uint64_t time)
{
	struct open_segment *old = segments->current;

	open_segments_flush(segments, time);
	/* Only names are added from now on. */
	map_deinit(&old->stack_index);
	vec_free(&old->stacks);
	segments->current = open_segment_create(old->number + 1, time, old->no_lines);
	if (!segments->options->code_once)
		map_deinit(&segments->coded);
	open_segments_review(segments);
	if (segments->closed.count >= CLOSED_MAX &&
	    !segments->closed.at[segments->closed.count - 1]->in_job)
		open_segments_give_up(segments, time);
	vec_push(&segments->closed, old);
}

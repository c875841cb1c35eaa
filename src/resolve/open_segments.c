// SPDX-License-Identifier: GPL-2.0-or-later
#include "resolve/open_segments.h"

#include "resolve/name_job.h"

/* Past this many, the oldest keeps its symbol-table names. */
enum {
	CLOSED_MAX = 6
};

void drafts_init(struct drafts *drafts, const struct resolver_options *options)
{
	*drafts = (struct drafts){ .options = options,
				   .current = draft_create(0, 0, options->no_lines) };
}

void drafts_deinit(struct drafts *drafts)
{
	if (drafts->job)
		name_job_destroy(drafts->job);
	vec_for_each(draft, &drafts->closed)
		draft_destroy(*draft);
	vec_free(&drafts->closed);
	draft_destroy(drafts->current);
	map_deinit(&drafts->coded);
}

bool drafts_is_full(const struct drafts *drafts)
{
	const struct builder *builder = &drafts->current->builder;
	size_t size = 0;

	for (enum table_id id = 0; id < TABLES; id++)
		size += builder->sizes[id] * schemas[id].row_size;
	/* Names that come later need room too. */
	return size >= drafts->options->segment_size || builder_fullness(builder) > 0.25;
}

static void drafts_emit(const struct drafts *drafts, struct draft *draft, uint64_t end)
{
	if (builder_has_rows(&draft->builder) || end > draft->builder.chunk->end)
		drafts->options->emit(drafts->options->context, builder_take(&draft->builder, end));
}

void drafts_flush(struct drafts *drafts, uint64_t time)
{
	vec_for_each(draft, &drafts->closed)
		drafts_emit(drafts, *draft, 0);
	drafts_emit(drafts, drafts->current, time);
}

static void drafts_drop(struct drafts *drafts, size_t index)
{
	drafts_emit(drafts, drafts->closed.at[index], 0);
	draft_destroy(drafts->closed.at[index]);
	vec_remove(&drafts->closed, index, 1);
}

void drafts_review(struct drafts *drafts)
{
	draft_retry_provisional(drafts->current);
	for (size_t i = drafts->closed.count; i--;)
		if (!draft_retry_provisional(drafts->closed.at[i]) &&
		    !draft_wants_names(drafts->closed.at[i]))
			drafts_drop(drafts, i);
}

/* Drops the oldest draft that no job points into, and says so if it wanted debug info. */
static void drafts_give_up(struct drafts *drafts, uint64_t time)
{
	struct builder *builder = &drafts->current->builder;
	size_t index = 0;

	while (drafts->closed.at[index]->in_job && index + 1 < drafts->closed.count)
		index++;
	if (draft_wants_names(drafts->closed.at[index])) {
		text_id text =
			builder_text(builder, "Debug info came too late for a part of this run, "
					      "which has no lines or inlined calls.");

		builder_add(builder, TABLE_NOTICE, &(struct notice_row){ time, text });
	}
	drafts_drop(drafts, index);
}

void drafts_turn(struct drafts *drafts, uint64_t time)
{
	struct draft *old = drafts->current;

	drafts_flush(drafts, time);
	/* Only names are added from now on. */
	map_deinit(&old->builder.stacks);
	drafts->current = draft_create(old->number + 1, time, old->no_lines);
	if (!drafts->options->code_once)
		map_deinit(&drafts->coded);
	drafts_review(drafts);
	if (drafts->closed.count >= CLOSED_MAX &&
	    !drafts->closed.at[drafts->closed.count - 1]->in_job)
		drafts_give_up(drafts, time);
	vec_push(&drafts->closed, old);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Sums VM exits. */
#include "query/views/exit_totals.h"

#include "query/site.h"
#include "recording/swap.h"

static struct exit_total *exits_add(struct exit_totals *exits, uint64_t key,
				    struct exit_total *whole, const char *name,
				    const struct exit_total *more)
{
	struct exit_total *total = map_get_pointer(&exits->totals, key);

	if (!total) {
		total = mem_new(struct exit_total);
		total->name = arena_strdup(&exits->arena, name);
		map_put_pointer(&exits->totals, key, total);
		if (whole)
			vec_push(&whole->parts, total);
	}
	total->count += more->count;
	total->duration += more->duration;
	return total;
}

/* `more` is named after the function, if that is known. */
static void exits_add_to(struct exit_totals *exits, const void *owner, const char *reason,
			 const struct exit_total *more)
{
	uint64_t key = map_mix((uintptr_t)owner, site_hash(reason));
	struct exit_total *total = exits_add(exits, (uintptr_t)owner, NULL, "", more);

	total = exits_add(exits, key, total, reason, more);
	if (*more->name)
		exits_add(exits, map_mix(key, site_hash(more->name)), total, more->name, more);
}

static const char *exits_function(const struct segment *segment, uint32_t stack)
{
	const union tables *rows = &segment->rows;
	uint32_t location = rows->frames.at[rows->stacks.at[stack].frame].location;

	return segment_text(segment,
			    rows->functions.at[rows->locations.at[location].function].name);
}

/* A row with no thread marks a reading, and counts the exits that were lost. */
static void exits_add_segment(struct exit_totals *exits, const struct query *query,
			      const struct task_totals *tasks, const struct segment *segment)
{
	bool is_pinned = false;

	vec_for_each(row, &segment->rows.vm_exits) {
		uint64_t overlap = filter_overlap(query->filter, row->time, row->span);

		if (!overlap)
			continue;

		const struct thread_totals *thread =
			task_totals_thread(tasks, segment, row->thread);
		struct exit_total more = { .name = "",
					   .count = mul_div(row->count, overlap, row->span),
					   .duration = mul_div(row->duration, overlap, row->span) };

		exits->read_until = MAX(exits->read_until, row->time);
		exits->lost += row->thread ? 0 : more.count;
		if (!row->thread || !(more.count || more.duration) || !thread ||
		    !thread->is_selected)
			continue;
		if (row->stack && !is_pinned)
			swap_pin(segment);
		is_pinned |= row->stack;
		if (row->stack)
			more.name = exits_function(segment, row->stack);
		exits_add_to(exits, thread, segment_text(segment, row->reason), &more);
		exits_add_to(exits, thread->process, segment_text(segment, row->reason), &more);
	}
	if (is_pinned)
		swap_unpin(segment);
}

static int compare_totals(const void *a, const void *b)
{
	const struct exit_total *x = *(const struct exit_total *const *)a;
	const struct exit_total *y = *(const struct exit_total *const *)b;

	return COMPARE(y->duration, x->duration) ?: COMPARE(y->count, x->count) ?: strcmp(x->name, y->name);
}

void exit_totals_collect(struct exit_totals *exits, const struct query *query,
			 const struct task_totals *tasks)
{
	vec_for_each(segment, &query->profile->segments)
		exits_add_segment(exits, query, tasks, *segment);
	map_for_each(slot, &exits->totals)
		vec_sort(&((struct exit_total *)slot->pointer)->parts, compare_totals);
}

void exit_totals_deinit(struct exit_totals *exits)
{
	map_for_each(slot, &exits->totals) {
		vec_free(&((struct exit_total *)slot->pointer)->parts);
		free(slot->pointer);
	}
	map_deinit(&exits->totals);
	arena_deinit(&exits->arena);
}

const struct exit_total *exit_totals_of(const struct exit_totals *exits, const void *owner)
{
	return map_get_pointer(&exits->totals, (uintptr_t)owner);
}

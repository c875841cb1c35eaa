// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/tree/notes.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "query/intervals.h"
#include "query/level.h"
#include "query/scan/call_spans.h"
#include "query/scan/scan.h"

#define NOTABLE_PEAK (8 * MIB)

static void notes_keep(struct tree *tree, const char *note)
{
	if (note)
		vec_push(&tree->notes, arena_strdup(&tree->arena, note));
}

/* Whether the tree's weight can be set against the time of the calls. */
static bool notes_weigh_calls(const struct tree *tree, const struct filter *filter)
{
	return (tree->is_wall || (tree->type->on_cpu && tree->type->unit == UNIT_NANOSECONDS)) &&
	       !keys_have(&tree->by, KEY_EVENT) && !filter_picks_stacks(filter) &&
	       !filter_has(filter, FILTER_WAIT) && !filter_has(filter, FILTER_CPU);
}

static const char *notes_why_calls_are_longer(const struct tree *tree,
					      const struct profile *profile)
{
	if (tree->is_wall)
		return query_run(profile).flags & RUN_NO_KERNEL ? "; the kernel was not sampled"
								: "";
	return query_has_wall(profile) ? "; the event wall adds their waits"
				       : "; record with --off-cpu to see their waits";
}

static bool notes_add_calls(struct tree *tree, const struct query *query)
{
	const struct filter_term *term = filter_calls_term(query->filter);
	uint64_t weight = tree->nodes.at[0].total[SIDE_NOW].weight;
	struct buffer note = { 0 };
	struct call_sum sum;

	if (!term || tree->type->is_level)
		return true;
	if (!call_spans_sum(query, &sum))
		return false;

	const struct call_choice *choice = filter_term_calls(term);

	buffer_printf(&note, "%s call%s of %s", text_count(sum.calls).text,
		      sum.calls == 1 ? "" : "s", choice->function);
	if (choice->has_limit)
		buffer_printf(&note, " took %s %s",
			      term->kind == FILTER_IN_CALLS ? "at least" : "under",
			      text_duration(sum.limit).text);
	if (sum.calls)
		buffer_printf(&note, "%s %s in all", choice->has_limit ? ", and" : " took",
			      text_duration(sum.time).text);
	if (sum.calls && notes_weigh_calls(tree, query->filter))
		buffer_printf(
			&note, ". The samples account for %s%s", text_duration(weight).text,
			weight >= sum.time / 4 * 3 ? ""
			: sum.is_of_go
				? "; a goroutine's waits are missing, and so is its time on other threads"
				: notes_why_calls_are_longer(tree, query->profile));
	buffer_printf(&note, ".");
	if (sum.untimed)
		buffer_printf(&note, " Left out: %s untimed call%s.", text_count(sum.untimed).text,
			      sum.untimed == 1 ? "" : "s");
	notes_keep(tree, buffer_text(&note));
	vec_free(&note);
	return true;
}

/* A program that frees everything as it exits would look small. The screen's strip shows the peak.
 */
static bool notes_add_peak(struct tree *tree, const struct query *query)
{
	uint64_t time, peak;

	if (!tree->type->is_level || query->baseline || query->filter->from || query->filter->to ||
	    query->extras.only_columns == COLUMN_SCREEN)
		return true;
	if (!level_peak(query, &time, &peak))
		return false;
	if (peak < NOTABLE_PEAK || peak / 2 < tree->nodes.at[0].total[SIDE_NOW].weight)
		return true;

	AUTO_FREE char *note = mem_printf("The peak was %s, at %.3f s; --time peak shows it.",
					  text_size(peak).text, (double)time / SEC);

	notes_keep(tree, note);
	return true;
}

/* Beside those of running processes, their blocks could be taken for memory in use. */
static bool notes_add_ended(struct tree *tree, const struct query *query)
{
	uint64_t ended = 0, all = tree->nodes.at[0].total[SIDE_NOW].weight;
	struct scan scan;

	if (!tree->type->is_level || query->baseline)
		return true;
	scan_init(&scan, query, SCAN_PROCESSES);
	while (scan_next_segment(&scan))
		for (const struct sample_row *sample; (sample = scan_next(&scan));)
			if (segment_process_ended(scan.segment, sample->thread,
						  tree->windows[SIDE_NOW].to))
				ended += scan.weight;
	if (ended > all / 10 && ended < all) {
		AUTO_FREE char *note = mem_printf(
			"%s of this was left by processes that had ended, and is no longer in use.",
			text_size(ended).text);

		notes_keep(tree, note);
	}
	return scan_finish(&scan);
}

bool notes_add(struct tree *tree, const struct query *query)
{
	if (keys_have(&tree->by, KEY_WAKER))
		notes_keep(tree, intervals_why_no_wakers(query->profile)
					 ?: intervals_why_some_lack_wakers(query->profile));
	return notes_add_calls(tree, query) && notes_add_peak(tree, query) &&
	       notes_add_ended(tree, query);
}

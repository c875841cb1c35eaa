/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/frame/ui_state.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "query/frames.h"
#include "query/site.h"

/* By this long after a time, every row about it has come. */
#define SETTLED (5 * SEC)

/* Adds a step that occurs at most once, or removes it. */
static void set_step(struct ui_state *ui, enum step step, bool present)
{
	ui->stale = true;
	vec_for_each(taken, &ui->history) {
		if (*taken != step)
			continue;
		if (!present)
			vec_remove(&ui->history, (size_t)(taken - ui->history.at), 1);
		return;
	}
	if (present)
		vec_push(&ui->history, step);
}

void ui_state_init(struct ui_state *ui, struct session *session, const struct session *old,
		   const struct filter *filter)
{
	const struct profile *profile = &session->profile;
	bool recent = ui_state_is_live(&(struct ui_state){ .session = session }) &&
		      !session->command_running && !session->is_replay;

	*ui = (struct ui_state){ .session = session, .old = old, .stale = true };
	time_window_init(&ui->time_window, !recent);
	time_window_follow(&ui->time_window, (struct window){ profile->start, profile->end });
	if (!filter)
		return;
	filter_copy(&ui->filter, filter);
	ui->frames = filter->frames;
	for (size_t i = 0; i < filter->terms.count; i++)
		vec_push(&ui->history, STEP_TERM);
	if (filter->from || filter->to) {
		ui->time_window.to = filter->to ?: MAX(profile->end, filter->from + 1);
		ui->time_window.width = MAX(ui->time_window.to - filter->from, 2);
		ui_state_time_changed(ui);
	}
}

void ui_state_deinit(struct ui_state *ui)
{
	filter_deinit(&ui->filter);
	filter_deinit(&ui->fast);
	search_set(&ui->search, "");
	ui_state_point(ui, NULL, NULL);
	vec_free(&ui->history);
}

void ui_state_follow(struct ui_state *ui)
{
	const struct profile *profile = &ui->session->profile;
	uint64_t sampled = query_sampled_events(profile);

	time_window_follow(&ui->time_window, (struct window){ profile->start, profile->end });
	ui->has_runtime = frames_have_runtime(profile, NULL) ||
			  (ui->old && frames_have_runtime(&ui->old->profile, NULL));
	ui->has_calls = ui_state_find_event(ui, &event_type_calls);
	ui->has_waits = ui_state_find_event(ui, &event_type_off_cpu);
	ui->has_other_events = sampled & (sampled - 1);
	for (uint32_t event = 0; event < EVENTS_MAX && !ui->filter.event; event++) {
		const struct event_type *type =
			event_type_of(query_event_row(profile, event).flags);

		/* Whoever asked for such an event wants to see it first. */
		if (type->greeting && event && !ui->old) {
			ui->filter.event = event + 1;
			ui_state_say(ui, STYLE_PLAIN, "%s", type->greeting);
		}
	}
	ui->is_level =
		query_event_type(&(struct query){ .profile = profile, .filter = &ui->filter })
			->is_level;
}

uint32_t ui_state_find_event(const struct ui_state *ui, const struct event_type *type)
{
	return (uint32_t)__builtin_ffsll(
		(long long)query_events_of_type(&ui->session->profile, type));
}

bool ui_state_is_live(const struct ui_state *ui)
{
	return ui->session->state == SESSION_LIVE || ui->session->state == SESSION_FOLLOWING;
}

/* The other recording may order its events otherwise. */
static void compare_with_old(struct ui_state *ui, struct query *query)
{
	query->baseline_profile = &ui->old->profile;
	query->baseline = &ui->baseline;
	if (!query_match_event(query, query->baseline_profile, &ui->baseline,
			       &(struct error){ 0 })) {
		query->baseline = NULL;
		ui_state_say(ui, STYLE_WARNING, "The old recording has no %.100s to compare with.",
			     query_event_name(query->profile, query_event(query)));
	}
}

static const struct query_extras screen_extras = {
	.trends = true,
	.fold_idle = true,
	.exit_reasons = true,
	.only_columns = COLUMN_SCREEN,
	.if_no_samples_yet = "No samples yet. If the target is waiting, --off-cpu shows where.",
	.if_all_filtered = "No sample passes the filters. Esc takes the last one away.",
};

struct query ui_state_query(struct ui_state *ui)
{
	const struct time_window *time_window = &ui->time_window;
	struct window window = time_window_get(time_window);
	struct query query = {
		.profile = &ui->session->profile,
		.filter = &ui->filter,
		.extras = screen_extras,
		.progress = ui->progress,
		.progress_context = ui->progress_context,
	};

	ui->filter.from = time_window->width ? window.from : 0;
	ui->filter.to = time_window->to || time_window->paused ? MAX(window.to, 1) : 0;
	ui->filter.frames = ui->frames;
	if (ui->has_runtime)
		ui->filter.frames = frames_choose(
			&(struct query){ .profile = query.profile,
					 .filter = &ui->filter,
					 .baseline_profile = ui->old ? &ui->old->profile : NULL },
			FRAMES_MIXED);
	ui->baseline = ui->filter;
	if (ui->against_fast) {
		filter_deinit(&ui->fast);
		ui->fast = filter_of_fast_calls(&ui->filter);
		query.baseline = &ui->fast;
	} else if (ui->has_baseline) {
		ui->baseline.from = ui->baseline_window.from;
		ui->baseline.to = MAX(ui->baseline_window.to, 1);
		query.baseline = &ui->baseline;
	} else if (ui->old) {
		compare_with_old(ui, &query);
	}
	return query;
}

uint64_t ui_state_filter_id(const struct ui_state *ui)
{
	uint64_t id = (uint64_t)ui->filter.event << 8 | ui->filter.frames << 1 |
		      ui->filter.fold_libraries;

	vec_for_each(term, &ui->filter.terms)
		id = map_mix(map_mix(id, term->kind), site_hash(term->text) + term->serial);
	return id;
}

/* Changes with the rows that the filter's window can hold. Those of the past only get better names.
 */
static uint64_t data_id(const struct profile *profile, const struct filter *filter)
{
	uint64_t id = profile->evicted_below;

	if (!filter->to || filter->to + SETTLED > profile->end ||
	    filter_has(filter, FILTER_IN_CALLS))
		return profile->revision;
	vec_for_each(segment, &profile->segments)
		if ((*segment)->start <= filter->to && (*segment)->end >= filter->from)
			id = map_mix(id, (*segment)->names_revision);
	return id;
}

uint64_t ui_state_query_id(const struct ui_state *ui, const struct query *query)
{
	const struct filter *baseline = query->baseline ?: &(struct filter){ .from = UINT64_MAX };
	const uint64_t parts[] = {
		data_id(query->profile, query->filter),
		query->baseline ? data_id(query->profile, baseline) : 0,
		query->filter->from,
		query->filter->to,
		baseline->from,
		baseline->to,
		query->by.count,
		query->by.at[0],
		query->bottom_up,
		query->fold_recursion,
		ui->against_fast,
	};
	uint64_t id = ui_state_filter_id(ui);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		id = map_mix(id, parts[i]);
	return id;
}

bool ui_state_narrow(struct ui_state *ui, const struct narrowing *narrowing)
{
	if (!filter_narrow(&ui->filter, narrowing))
		return false;
	vec_push(&ui->history, STEP_TERM);
	ui->stale = true;
	return true;
}

void ui_state_narrow_to_row(struct ui_state *ui, const struct narrowing *narrowing)
{
	if (narrowing->kind == FILTER_NONE) {
		ui_state_say(ui, STYLE_PLAIN, "This row cannot be used as a filter.");
		return;
	}
	ui_state_search(ui, "");
	ui_state_narrow(ui, narrowing);
	ui_state_say(
		ui, STYLE_PLAIN,
		"Every view is now filtered to this row. Press 1 for its functions, or Esc to undo.");
}

void ui_state_search(struct ui_state *ui, const char *text)
{
	search_set(&ui->search, text);
	set_step(ui, STEP_SEARCH, ui->search.text);
}

void ui_state_set_baseline(struct ui_state *ui, bool has_baseline)
{
	ui->has_baseline = has_baseline;
	ui->baseline_window = time_window_get(&ui->time_window);
	set_step(ui, STEP_BASELINE, has_baseline);
	ui->against_fast &= !has_baseline;
	set_step(ui, STEP_FAST_BASELINE, ui->against_fast);
}

void ui_state_set_fast_baseline(struct ui_state *ui, bool against_fast)
{
	ui->against_fast = against_fast;
	set_step(ui, STEP_FAST_BASELINE, against_fast);
	ui->has_baseline &= !against_fast;
	set_step(ui, STEP_BASELINE, ui->has_baseline);
}

void ui_state_time_changed(struct ui_state *ui)
{
	set_step(ui, STEP_TIME, time_window_is_moved(&ui->time_window));
}

bool ui_state_back(struct ui_state *ui)
{
	if (!ui->history.count)
		return false;
	switch (ui->history.at[--ui->history.count]) {
	case STEP_TERM:
		filter_pop(&ui->filter);
		break;
	case STEP_TIME:
		time_window_reset(&ui->time_window);
		break;
	case STEP_SEARCH:
		search_set(&ui->search, "");
		break;
	case STEP_BASELINE:
		ui->has_baseline = false;
		break;
	case STEP_FAST_BASELINE:
		ui->against_fast = false;
		break;
	}
	ui->stale = true;
	return true;
}

static void replace(char **text, const char *with)
{
	char *copy = with ? mem_strdup(with) : NULL;

	free(*text);
	*text = copy;
}

void ui_state_point(struct ui_state *ui, const char *function, const char *module)
{
	replace(&ui->cursor.function, function);
	replace(&ui->cursor.module, module);
}

uint64_t ui_state_picked(const struct ui_state *ui)
{
	const struct cursor *cursor = &ui->cursor;

	if (!cursor->picked || !cursor->function || !cursor->module)
		return 0;
	return site_function_id(cursor->module, cursor->function);
}

void ui_state_say(struct ui_state *ui, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(ui->message, sizeof(ui->message), format, arguments);
	va_end(arguments);
	ui->message_style = style;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/frame/ui_state.h"

#include <stdarg.h>
#include <stdio.h>

#include "query/site.h"

/* Adds a step that occurs at most once, or removes it. */
static void set_step(struct scene *scene, enum step step, bool present)
{
	scene->stale = true;
	vec_for_each(taken, &scene->trail) {
		if (*taken != step)
			continue;
		if (!present)
			vec_remove(&scene->trail, (size_t)(taken - scene->trail.at), 1);
		return;
	}
	if (present)
		vec_push(&scene->trail, step);
}

void scene_init(struct scene *scene, struct session *session, const struct session *old,
		const struct filter *filter)
{
	const struct profile *profile = &session->profile;
	bool recent = scene_is_live(&(struct scene){ .session = session }) &&
		      !session->command_running && !session->is_replay;

	*scene = (struct scene){ .session = session, .old = old, .stale = true };
	timeline_init(&scene->timeline, !recent);
	timeline_follow(&scene->timeline, (struct window){ profile->start, profile->end });
	if (!filter)
		return;
	filter_copy(&scene->filter, filter);
	for (size_t i = 0; i < filter->terms.count; i++)
		vec_push(&scene->trail, STEP_TERM);
	if (filter->from || filter->to) {
		scene->timeline.to = filter->to ?: MAX(profile->end, filter->from + 1);
		scene->timeline.width = MAX(scene->timeline.to - filter->from, 2);
		scene_time_changed(scene);
	}
}

void scene_deinit(struct scene *scene)
{
	filter_deinit(&scene->filter);
	search_set(&scene->search, "");
	scene_point(scene, NULL, NULL);
	vec_free(&scene->trail);
}

void scene_follow(struct scene *scene)
{
	const struct profile *profile = &scene->session->profile;
	uint64_t sampled = query_sampled_events(profile);

	timeline_follow(&scene->timeline, (struct window){ profile->start, profile->end });
	scene->has_other_events = sampled & (sampled - 1);
	for (uint32_t event = 0; event < EVENTS_MAX && !scene->has_waits; event++) {
		scene->has_waits = query_event_row(profile, event).flags & EVENT_OFF_CPU;
		/* Whoever asked for waits wants to see them first. */
		if (scene->has_waits && !scene->filter.event && event && !scene->old) {
			scene->filter.event = event + 1;
			scene_say(scene, STYLE_PLAIN,
				  "This is where threads waited. Press e for where they ran.");
		}
	}
}

bool scene_is_live(const struct scene *scene)
{
	return scene->session->state == SESSION_LIVE || scene->session->state == SESSION_FOLLOWING;
}

/* The other recording may order its events otherwise. */
static void compare_with_old(struct scene *scene, struct query *query)
{
	query->baseline_profile = &scene->old->profile;
	query->baseline = &scene->baseline;
	if (!query_match_event(query, query->baseline_profile, &scene->baseline,
			       &(struct error){ 0 })) {
		query->baseline = NULL;
		scene_say(scene, STYLE_WARNING, "The old recording has no %.100s to compare with.",
			  query_event_name(query->profile, query_event(query)));
	}
}

struct query scene_query(struct scene *scene)
{
	const struct timeline *timeline = &scene->timeline;
	struct window window = timeline_window(timeline);
	struct query query = {
		.profile = &scene->session->profile,
		.filter = &scene->filter,
		.on_screen = true,
		.progress = scene->progress,
		.progress_context = scene->progress_context,
	};

	scene->filter.from = timeline->width ? window.from : 0;
	scene->filter.to = timeline->to || timeline->paused ? MAX(window.to, 1) : 0;
	scene->baseline = scene->filter;
	if (scene->has_baseline) {
		scene->baseline.from = scene->baseline_window.from;
		scene->baseline.to = MAX(scene->baseline_window.to, 1);
		query.baseline = &scene->baseline;
	} else if (scene->old) {
		compare_with_old(scene, &query);
	}
	return query;
}

uint64_t scene_filter_id(const struct scene *scene)
{
	uint64_t id = scene->filter.event;

	vec_for_each(term, &scene->filter.terms)
		id = map_mix(map_mix(id, term->kind), site_hash(term->text) + term->serial);
	return id;
}

uint64_t scene_query_id(const struct scene *scene, const struct query *query)
{
	const struct filter *baseline = query->baseline ?: &(struct filter){ .from = UINT64_MAX };
	const uint64_t parts[] = {
		query->profile->revision, query->filter->from, query->filter->to,
		baseline->from,		  baseline->to,	       query->by.count,
		query->by.at[0],	  query->bottom_up,    query->fold_recursion,
	};
	uint64_t id = scene_filter_id(scene);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		id = map_mix(id, parts[i]);
	return id;
}

bool scene_narrow(struct scene *scene, const struct narrowing *narrowing)
{
	if (!filter_narrow(&scene->filter, narrowing))
		return false;
	vec_push(&scene->trail, STEP_TERM);
	scene->stale = true;
	return true;
}

void scene_search(struct scene *scene, const char *text)
{
	search_set(&scene->search, text);
	set_step(scene, STEP_SEARCH, scene->search.text);
}

void scene_set_baseline(struct scene *scene, bool has_baseline)
{
	scene->has_baseline = has_baseline;
	scene->baseline_window = timeline_window(&scene->timeline);
	set_step(scene, STEP_BASELINE, has_baseline);
}

void scene_time_changed(struct scene *scene)
{
	set_step(scene, STEP_TIME, timeline_is_moved(&scene->timeline));
}

bool scene_back(struct scene *scene)
{
	if (!scene->trail.count)
		return false;
	switch (scene->trail.at[--scene->trail.count]) {
	case STEP_TERM:
		filter_pop(&scene->filter);
		break;
	case STEP_TIME:
		timeline_reset(&scene->timeline);
		break;
	case STEP_SEARCH:
		search_set(&scene->search, "");
		break;
	case STEP_BASELINE:
		scene->has_baseline = false;
		break;
	}
	scene->stale = true;
	return true;
}

static void replace(char **text, const char *with)
{
	char *copy = with ? mem_strdup(with) : NULL;

	free(*text);
	*text = copy;
}

void scene_point(struct scene *scene, const char *function, const char *module)
{
	replace(&scene->pointed.function, function);
	replace(&scene->pointed.module, module);
}

uint64_t scene_picked(const struct scene *scene)
{
	const struct pointed *pointed = &scene->pointed;

	if (!pointed->picked || !pointed->function || !pointed->module)
		return 0;
	return site_function_id(pointed->module, pointed->function);
}

void scene_say(struct scene *scene, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(scene->message, sizeof(scene->message), format, arguments);
	va_end(arguments);
	scene->message_style = style;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/query.h"

#include "base/buffer.h"
#include "base/text.h"
#include "query/scan/cache.h"
#include "query/views/time_rate.h"

static const struct event_type wall = {
	.name = "wall",
	.flag = "--off-cpu",
	.unit = UNIT_NANOSECONDS,
	.is_interval = true,
	.ranking = RANK_BY_WAITER,
	.accuracy = "CPU time is sampled, and waits are measured.",
};

struct window query_window(const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct filter *filter = query->filter;
	uint64_t from = CLAMP(filter->from, profile->start, profile->end);

	return (struct window){ from,
				filter->to ? CLAMP(filter->to, from, profile->end) : profile->end };
}

static bool query_has_samples(const struct profile *profile, uint32_t event)
{
	vec_for_each(segment, &profile->segments)
		if (cache_of(*segment)->events >> event & 1)
			return true;
	return false;
}

uint32_t query_event(const struct query *query)
{
	const struct segment *description = profile_description(query->profile);
	size_t count = description ? MIN(description->rows.events.count, EVENTS_MAX) : 0;

	if (query->filter->event)
		return MIN(query->filter->event, EVENTS_MAX) - 1;
	for (uint32_t event = 0; event < count; event++)
		if (query_has_samples(query->profile, event))
			return event;
	return 0;
}

bool query_has_wall(const struct profile *profile)
{
	return query_events_of_type(profile, &event_type_off_cpu) && time_rate_events(profile) &&
	       !query_event_row(profile, EVENT_WALL).name;
}

static bool query_event_is_wall(const struct profile *profile, uint32_t event)
{
	return event == EVENT_WALL && !query_event_row(profile, event).name;
}

bool query_is_wall(const struct query *query)
{
	return query_event_is_wall(query->profile, query_event(query));
}

uint64_t query_event_bits(const struct query *query)
{
	uint32_t clock;

	if (!query_is_wall(query))
		return (uint64_t)1 << query_event(query);
	return query_events_of_type(query->profile, &event_type_off_cpu) |
	       (time_rate_choose_event(query, &clock) ? (uint64_t)1 << clock : 0);
}

struct query query_baseline(const struct query *query)
{
	struct query baseline = *query;

	baseline.profile = query->baseline_profile ? query->baseline_profile : query->profile;
	baseline.filter = query->baseline;
	baseline.baseline = NULL;
	baseline.baseline_profile = NULL;
	return baseline;
}

struct run_row query_run(const struct profile *profile)
{
	const struct segment *description = profile_description(profile);

	return description ? description->rows.run.at[0] : (struct run_row){ 0 };
}

const char *query_run_text(const struct profile *profile, text_id text)
{
	return text ? segment_text(profile_description(profile), text) : "";
}

struct event_row query_event_row(const struct profile *profile, uint32_t event)
{
	const struct segment *description = profile_description(profile);

	return description && event < description->rows.events.count
		       ? description->rows.events.at[event]
		       : (struct event_row){ 0 };
}

const struct event_type *query_event_type(const struct query *query)
{
	return query_is_wall(query)
		       ? &wall
		       : event_type_of(query_event_row(query->profile, query_event(query)).flags);
}

const char *query_event_name(const struct profile *profile, uint32_t event)
{
	text_id name = query_event_row(profile, event).name;

	if (query_event_is_wall(profile, event))
		return wall.name;
	return name ? query_run_text(profile, name) : "[unknown]";
}

uint64_t query_sampled_events(const struct profile *profile)
{
	uint64_t events = 0;

	vec_for_each(segment, &profile->segments)
		events |= cache_of(*segment)->events;
	return events;
}

uint64_t query_events_of_type(const struct profile *profile, const struct event_type *type)
{
	const struct segment *description = profile_description(profile);
	size_t count = description ? MIN(description->rows.events.count, EVENTS_MAX) : 0;
	uint64_t events = 0;

	for (size_t event = 0; event < count; event++)
		if (event_type_of(description->rows.events.at[event].flags) == type)
			events |= (uint64_t)1 << event;
	return events;
}

/* "cycles" also names "cycles:u" and "cpu_core/cycles/". */
static bool query_event_is_like(const char *name, const char *wanted)
{
	const char *slash = strchr(name, '/');
	size_t length = strlen(wanted);

	if (slash && !strncasecmp(slash + 1, wanted, length) && strchr("/,:", slash[1 + length]))
		return true;
	return !strncasecmp(name, wanted, length) && strchr(":/", name[length]);
}

bool query_choose_event(const struct profile *profile, const char *name, struct filter *filter,
			struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(name);
	const char *wanted = text_trim(copy);
	const struct event_type *own =
		strcasecmp(wanted, wall.name) ? event_type_named(wanted) : &wall;
	struct buffer known = { 0 };
	uint32_t exact = 0, like = 0;

	for (uint32_t event = 0; event < EVENTS_MAX; event++) {
		const char *candidate = query_event_name(profile, event);

		if (!query_event_row(profile, event).name)
			continue;
		if (!exact && !strcasecmp(candidate, wanted))
			exact = event + 1;
		if (!like && query_event_is_like(candidate, wanted))
			like = event + 1;
		buffer_printf(&known, "%s%s", known.count ? ", " : "", candidate);
	}
	filter->event = exact ? exact : like;
	if (!filter->event && own == &wall && query_has_wall(profile))
		filter->event = EVENT_WALL + 1;
	if (!filter->event && own == &event_type_live &&
	    query_events_of_type(profile, &event_type_faults))
		error_set(
			err,
			"this profile has no event 'live': page faults were sampled in place of allocations, so no free was seen; see --event alloc");
	else if (!filter->event)
		error_set(err, "no event '%s' was sampled; this profile has %s%s%s", wanted,
			  known.count ? buffer_text(&known) : "none", own ? "; record with " : "",
			  own ? own->flag : "");
	vec_free(&known);
	return filter->event;
}

bool query_match_event(const struct query *query, const struct profile *other,
		       struct filter *filter, struct error *err)
{
	const char *name = query_event_name(query->profile, query_event(query));
	AUTO_FREE char *stem = mem_strndup(name, strcspn(name, ":"));

	if (!query_choose_event(other, name, filter, err) &&
	    !query_choose_event(other, stem, filter, &(struct error){ 0 }))
		return false;

	const struct event_type *type =
		query_event_type(&(struct query){ .profile = other, .filter = filter });

	return (type == &event_type_faults) == (query_event_type(query) == &event_type_faults) ||
	       error_set(err, "in one profile %s is page faults, and in the other allocations",
			 name);
}

void query_notices(const struct profile *profile, void (*say)(void *context, const char *notice),
		   void *context)
{
	struct map said = { 0 };

	vec_for_each(segment, &profile->segments) {
		vec_for_each(notice, &(*segment)->rows.notices) {
			const char *text = segment_text(*segment, notice->text);

			if (!map_get(&said, site_hash(text)))
				say(context, text);
			map_put(&said, site_hash(text), 1);
		}
	}
	map_deinit(&said);
}

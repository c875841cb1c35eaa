// SPDX-License-Identifier: GPL-2.0-or-later
/* The flags that select samples. */
#include "cli/filter_flags.h"

#include "base/clock.h"
#include "base/text.h"
#include "query/calls.h"
#include "query/frames.h"
#include "query/level.h"

#define DIGITS "0123456789"

#define TERM_SETTER(name, kind)                                                               \
	static bool name(void *settings, const char *value, struct error *err)                \
	{                                                                                     \
		return filter_add(&((struct filter_settings *)settings)->filter, kind, value, \
				  err);                                                       \
	}

TERM_SETTER(set_pid, FILTER_PID)
TERM_SETTER(set_tid, FILTER_TID)
TERM_SETTER(set_comm, FILTER_COMM)
TERM_SETTER(set_cpu, FILTER_CPU)
TERM_SETTER(set_vm, FILTER_VM)
TERM_SETTER(set_vcpu, FILTER_VCPU)
TERM_SETTER(set_guest_process, FILTER_GUEST_PROCESS)
TERM_SETTER(set_in_calls, FILTER_IN_CALLS)
TERM_SETTER(set_in_fast_calls, FILTER_IN_FAST_CALLS)
TERM_SETTER(set_cgroup, FILTER_CGROUP)
TERM_SETTER(set_wait, FILTER_WAIT)
TERM_SETTER(set_module, FILTER_MODULE)
TERM_SETTER(set_file, FILTER_FILE)
TERM_SETTER(set_hide_module, FILTER_HIDE_MODULE)
TERM_SETTER(set_function, FILTER_FUNCTION)
TERM_SETTER(set_hide, FILTER_HIDE)

FLAG_TEXT(set_event, struct filter_settings, event)
FLAG_SWITCH(set_no_inline, struct filter_settings, filter.no_inline)
FLAG_SWITCH(set_fold_libraries, struct filter_settings, filter.fold_libraries)

static bool set_frames(void *settings, const char *value, struct error *err)
{
	return frames_parse(value, &((struct filter_settings *)settings)->filter, err);
}

/* As the screen shows a time: 01:02.5, or 1:01:02.5. */
static bool parse_clock(const char *text, uint64_t *time)
{
	uint64_t minutes = 0;
	char *end;

	for (size_t digits, parts = 0;
	     parts < 2 && (digits = strspn(text, DIGITS)) && digits < 6 && text[digits] == ':';
	     parts++, text += digits + 1)
		minutes = 60 * minutes + strtoull(text, NULL, 10);

	double seconds = strtod(text, &end);

	if (*end || end == text || text[strspn(text, DIGITS ".")] || seconds >= 60)
		return false;
	*time = 60 * minutes * SEC + (uint64_t)(seconds * SEC + 0.5);
	return true;
}

/* Nothing is 0, as the start of a window or as its open end. */
static bool parse_moment(const char *flag, char *text, uint64_t *time, struct error *err)
{
	text = text_trim(text);
	*time = 0;
	return !text[strspn(text, "0.")] || (strchr(text, ':') && parse_clock(text, time)) ||
	       text_parse_duration(flag, text, time, err);
}

bool filter_flags_parse_window(const char *flag, const char *value, struct filter *filter,
			       struct error *err)
{
	AUTO_FREE char *from = mem_strdup(value);
	char *to = strchr(from, ',');

	if (!to)
		return error_usage(
			err, "%s takes FROM,TO in seconds, such as '1.5,3' or '10,', not '%s'",
			flag, value);
	*to++ = '\0';
	if (!parse_moment(flag, from, &filter->from, err) ||
	    !parse_moment(flag, to, &filter->to, err))
		return false;
	return !*text_trim(to) || filter->from < filter->to ||
	       error_usage(err, "%s %s selects nothing: FROM must come before TO", flag, value);
}

bool filter_flags_is_word(const char *value, const char *word)
{
	AUTO_FREE char *copy = mem_strdup(value);

	return !strcasecmp(text_trim(copy), word);
}

static bool set_time(void *settings, const char *value, struct error *err)
{
	struct filter_settings *filters = settings;

	filters->filter.from = filters->filter.to = 0;
	filters->at_peak = filter_flags_is_word(value, "peak");
	return filters->at_peak ||
	       filter_flags_parse_window("--time", value, &filters->filter, err);
}

static const struct flag flags[] = {
	{ "event", 'e', "NAME", "one of the sampled events, such as off-cpu; or wall", set_event },
	{ "time", 0, "FROM,TO", "seconds from the start; either may be left out. Or peak",
	  set_time },
	{ "pid", 0, "PID,...", "these processes", set_pid },
	{ "tid", 0, "TID,...", "these threads", set_tid },
	{ "comm", 0, "NAME,...", "threads or processes with these names", set_comm },
	{ "cpu", 'C', "CPUS", "these CPUs, such as 0-3,8", set_cpu },
	{ "vm", 0, "NAME,...", "these virtual machines, by name or pid", set_vm },
	{ "vcpu", 0, "VCPUS", "these virtual CPUs", set_vcpu },
	{ "guest-process", 0, "NAME,...", "these processes in guests, by name or pid",
	  set_guest_process },
	{ "cgroup", 0, "PATH,...", "these cgroups and those below them", set_cgroup },
	{ "wait", 0, "KIND,...", "waits of these kinds: lock, sleep, io, poll, cpu, other",
	  set_wait },
	{ "in-calls", 0, "FUNCTION[:MIN]", "in its timed calls of at least MIN, such as 5ms or p99",
	  set_in_calls },
	{ "in-fast-calls", 0, "FUNCTION:MIN", "in its other calls", set_in_fast_calls },
	{ "module", 0, "NAME,...", "samples taken in these programs or libraries", set_module },
	{ "file", 0, "NAME,...", "samples taken in these source files", set_file },
	{ "function", 0, "REGEX", "stacks that hold such a function", set_function },
	{ "hide", 0, "REGEX", "give these functions' time to their callers", set_hide },
	{ "hide-module", 0, "NAME,...", "give these modules' time to their callers",
	  set_hide_module },
	{ "no-inline", 0, NULL, "give inlined calls' time to the function that holds them",
	  set_no_inline },
	{ "frames", 0, "KIND", FRAMES_HELP, set_frames },
	{ "fold-libraries", 0, NULL, "give library code's time to its callers",
	  set_fold_libraries },
	{ "comms", 'c', "NAME,...", NULL, set_comm },
	{ "dsos", 'd', "NAME,...", NULL, set_module },
	{ "parent", 0, "REGEX", NULL, set_function },
};

const struct flag_set filter_flags = FLAG_SET("Filters", flags);

bool filter_flags_check_window(const char *flag, const struct filter *filter,
			       const struct profile *profile, struct error *err)
{
	if (filter->from > profile->end || (filter->to && filter->to <= profile->start))
		return error_set(err, "%s lies outside the recording, which covers %.3f to %.3f s",
				 flag, (double)profile->start / 1e9, (double)profile->end / 1e9);
	return true;
}

/* Where no event was named, other flags may imply one. */
static bool filter_flags_choose_event(struct filter_settings *settings,
				      const struct profile *profile, struct error *err)
{
	const char *name = settings->event;

	if (!name && settings->at_peak)
		name = event_type_live.name;
	if (name)
		return query_choose_event(profile, name, &settings->filter, err);
	if (!settings->no_wall && filter_calls_term(&settings->filter) && query_has_wall(profile))
		settings->filter.event = EVENT_WALL + 1;
	return true;
}

static bool filter_flags_finish_level(struct filter_settings *settings,
				      const struct profile *profile, struct error *err)
{
	struct query query = { .profile = profile, .filter = &settings->filter };
	const struct filter_term *calls = filter_calls_term(query.filter);
	uint64_t time, level;

	if (!query_event_type(&query)->is_level)
		return !settings->at_peak ||
		       error_usage(
			       err,
			       "--time peak is the peak of live memory; use it with --event live");
	if (calls)
		return error_usage(err, "%s cannot split live memory by call; use --event alloc",
				   filter_flag(calls->kind));
	if (settings->at_peak && level_peak(&query, &time, &level))
		settings->filter.to = time + 1;
	return true;
}

bool filter_flags_finish(struct filter_settings *settings, const struct profile *profile,
			 struct error *err)
{
	return filter_flags_choose_event(settings, profile, err) &&
	       calls_check_filter(profile, &settings->filter, err) &&
	       filter_flags_finish_level(settings, profile, err) &&
	       filter_flags_check_window("--time", &settings->filter, profile, err);
}

void filter_flags_deinit(struct filter_settings *settings)
{
	filter_deinit(&settings->filter);
}

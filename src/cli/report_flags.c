// SPDX-License-Identifier: GPL-2.0-or-later
/* The flags that shape a report, and loading a file for one. */
#include "cli/report_flags.h"

#include <math.h>
#include <unistd.h>

#include "base/output.h"

enum {
	LONGEST_IN_TEXT = 30 /* rows, without --limit */
};

static struct report *report_of(void *settings)
{
	return &((struct report_settings *)settings)->report;
}

static bool set_view(void *settings, const char *value, struct error *err)
{
	return (report_of(settings)->view = view_find(value, err));
}

static bool set_by(void *settings, const char *value, struct error *err)
{
	return keys_parse(&report_of(settings)->query.by, value, err);
}

/* perf's list also says what orders the rows, and they are in that order anyway. */
static bool set_sort(void *settings, const char *value, struct error *err)
{
	AUTO_FREE char *list = mem_strdup(value);
	char *rest, *word = strtok_r(list, ", \t\r\n", &rest);

	if (!word)
		return set_by(settings, value, err);
	for (; word; word = strtok_r(NULL, ", \t\r\n", &rest))
		if (strcasecmp(word, "overhead") != 0 && strcasecmp(word, "period") != 0 &&
		    !set_by(settings, word, err))
			return false;
	return true;
}

static bool set_format(void *settings, const char *value, struct error *err)
{
	return (report_of(settings)->format = format_find(value, err));
}

static bool set_output(void *settings, const char *value, struct error *err)
{
	((struct report_settings *)settings)->output = value;
	return *value || error_usage(err, "-o needs the name of a file");
}

static bool set_limit(void *settings, const char *value, struct error *err)
{
	uint64_t limit;

	if (!text_parse_number("--limit", value, 0, UINT32_MAX, &limit, err))
		return false;
	((struct report_settings *)settings)->has_limit = true;
	report_of(settings)->limit = limit;
	return true;
}

bool report_flags_parse_percent(const char *flag, const char *text, double *percent,
				struct error *err)
{
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end[strspn(end, " \t\r\n%")] || !isfinite(*percent) || *percent < 0)
		return error_usage(err, "%s takes a percentage of 0 or more, such as 2.5, not '%s'",
				   flag, text);
	return true;
}

static bool set_percent_limit(void *settings, const char *value, struct error *err)
{
	double *least = &report_of(settings)->query.least_percent;

	if (!report_flags_parse_percent("--percent-limit", value, least, err))
		return false;
	if (*least == 0)
		*least = QUERY_EVERY_ROW;
	return *least <= 100 || error_usage(err, "--percent-limit cannot be above 100");
}

static bool set_weight(void *settings, const char *value, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(value);
	const char *word = text_trim(copy);
	bool by_period = !strcasecmp(word, "period");

	report_of(settings)->weight = by_period ? REPORT_WEIGHT_PERIOD : REPORT_WEIGHT_SAMPLES;
	return by_period || !strcasecmp(word, "samples") ||
	       error_usage(err, "--weight takes samples or period, not '%s'", word);
}

bool report_flags_parse_memory(const char *text, size_t *memory, struct error *err)
{
	uint64_t bytes;

	if (!text_parse_size("--memory", text, &bytes, err))
		return false;
	*memory = bytes;
	return bytes >= 32 * MIB || error_usage(err, "--memory must be at least 32M");
}

static bool set_memory(void *settings, const char *value, struct error *err)
{
	return report_flags_parse_memory(value, &((struct report_settings *)settings)->memory, err);
}

FLAG_SWITCH(set_bottom_up, struct report_settings, report.query.bottom_up)
FLAG_SWITCH(set_fold, struct report_settings, report.query.fold_recursion)
FLAG_SWITCH(set_stdio, struct report_settings, stdio)
FLAG_LIST(set_guest_symbols, struct report_settings, guest_symbols)

static const struct flag flags[] = {
	{ "view", 0, "VIEW",
	  "functions, tree, callers, timeline, longest, calls, wakers, processes, memory, cpus, vms, counters, health",
	  set_view },
	{ "by", 0, "KEY,...",
	  "function, module, file, line, process, comm, thread, cpu, vm, vcpu, cgroup, event, wait, waker, core-type, guest-process",
	  set_by },
	{ "format", 0, "FORMAT", "text, csv, json, folded, pprof, speedscope, firefox, svg",
	  set_format },
	{ "output", 'o', "OUT", "write to this file; its extension picks the format", set_output },
	{ "limit", 0, "N", "at most N rows", set_limit },
	{ "percent-limit", 0, "PERCENT", "leave out rows with a smaller total", set_percent_limit },
	{ "weight", 0, "samples|period", "what folded, speedscope and svg count", set_weight },
	{ "bottom-up", 0, NULL, "start the tree or flame graph at the leaves", set_bottom_up },
	{ "fold-recursion", 0, NULL, "show a function once in each stack", set_fold },
	{ "guest-symbols", 0, "[VM=]FILE", "name the guest addresses in a perf.data",
	  set_guest_symbols },
	{ "memory", 0, "SIZE", "stay near this, or say that the view cannot", set_memory },
	{ "stdio", 0, NULL, "print text, even on a terminal", set_stdio },
	{ "sort", 's', "KEY,...", NULL, set_sort },
	{ "inline", 0, NULL, NULL, args_ignore },
	{ "children", 0, NULL, NULL, args_ignore },
	{ "no-children", 0, NULL, NULL, args_ignore },
	{ "show-nr-samples", 'n', NULL, NULL, args_ignore },
	{ "force", 'f', NULL, NULL, args_ignore },
};

const struct flag_set report_flags = FLAG_SET("Report", flags);

const struct format *report_flags_format_of(const char *path)
{
	const struct format *format = format_of_path(path);
	const char *dot = strrchr(path, '.');

	if (!format && dot && dot > path && dot[-1] != '/' && !strchr(dot, '/'))
		error_warn(
			"the extension of %s names no format, so it gets text; --format chooses another",
			path);
	return format;
}

bool report_flags_finish(struct report_settings *settings, struct error *err)
{
	struct report *report = &settings->report;
	bool to_stdout = !settings->output || !strcmp(settings->output, "-");

	if (!report->view)
		report->view = &views[0];
	if (!report->format && !to_stdout)
		report->format = report_flags_format_of(settings->output);
	if (!report->format)
		report->format = &formats[0];
	report->query.most_rows = report->format == &formats[0] && !settings->has_limit ? LONGEST_IN_TEXT : report->limit ?: SIZE_MAX;
	if (report->view->of_intervals && report->query.by.count)
		error_warn(
			"the %s view ignores --by; the functions view groups the events calls and off-cpu",
			report->view->name);
	if (report->format->of_stacks && !report->view->per_event)
		return error_usage(
			err, "the %s view has no stacks to write as %s; use text, csv or json",
			report->view->name, report->format->name);
	if (report->format->of_stacks && keys_have(&report->query.by, KEY_EVENT))
		return error_usage(err,
				   "%s holds one event; choose it with --event, not --by event",
				   report->format->name);
	if (report->format->binary && to_stdout && isatty(STDOUT_FILENO))
		return error_usage(err, "%s is binary, and a terminal cannot show it; add -o FILE",
				   report->format->name);
	return true;
}

void report_flags_take_event(struct report_settings *settings, struct filter_settings *filters)
{
	const struct keys *by = &settings->report.query.by;
	const struct view *view = settings->report.view;

	if (!filters->event && keys_have(by, KEY_WAKER) && !keys_have(by, KEY_EVENT))
		filters->event = event_type_off_cpu.name;
	settings->event = filters->event;
	filters->no_wall = keys_have(by, KEY_EVENT) || (view && !view->per_event);
}

bool report_flags_check_comparison(const struct report_settings *settings, struct error *err)
{
	const struct report *report = &settings->report;

	if (!report->view->per_event)
		return error_usage(
			err, "the %s view cannot compare; use functions, tree or callers%s",
			report->view->name,
			report->view->of_intervals ? ", with --event calls or off-cpu" : "");
	if (keys_have(&report->query.by, KEY_EVENT))
		return error_usage(err, "a comparison is of one event; choose it with --event");
	return !report->format->of_stacks || report->format->compares ||
	       error_usage(err, "%s cannot hold a comparison; use text, csv, json or svg",
			   report->format->name);
}

void report_flags_deinit(struct report_settings *settings)
{
	vec_free(&settings->guest_symbols);
}

void report_flags_set_memory(struct replay_options *options, size_t memory, bool on_screen,
			     size_t files)
{
	size_t available = mem_available();
	/* A screen asks again at every key, so it gains far more from keeping the samples. */
	size_t usual = on_screen ? MAX(available / 4, SESSION_MEMORY) : SESSION_MEMORY;

	mem_stay_compact();
	options->sample_memory = on_screen && !memory ? SESSION_MEMORY / 8 / files : 0;
	options->memory_limit = memory ? MIN(memory, available) : available;
	options->memory_target = MIN(memory ? memory : usual, available / 2) / files;
}

void report_flags_set_window(struct replay_options *options, const struct filter *filter)
{
	options->from = filter->from;
	options->to = filter->to || !filter->from ? filter->to : UINT64_MAX;
}

static void warn_of(void *context UNUSED, const char *notice)
{
	error_warn("%s", notice);
}

void report_flags_warn(const struct profile *profile)
{
	query_notices(profile, warn_of, NULL);
}

struct session *report_flags_load(const struct report_settings *settings,
				  const struct filter *filter, const char *path, struct error *err)
{
	const struct report *report = &settings->report;
	bool needs_lines = keys_have(&report->query.by, KEY_FILE) ||
			   keys_have(&report->query.by, KEY_LINE) ||
			   filter_has(filter, FILTER_FILE);
	struct replay_options options = { .no_lines = filter->no_inline && !needs_lines,
					  .event = settings->event,
					  .guest_symbols = settings->guest_symbols.at,
					  .guest_symbol_count = settings->guest_symbols.count };

	/* A wait or call is measured whole, however far it reaches past the window. */
	if (settings->needs_only_window && !filter_calls_term(filter) &&
	    !report->view->of_intervals && !keys_have(&report->query.by, KEY_WAKER))
		report_flags_set_window(&options, filter);
	report_flags_set_memory(&options, settings->memory, settings->on_screen,
				settings->compares_files ? 2 : 1);
	if (!output_spares(settings->output, path, err))
		return NULL;
	vec_for_each(symbols, &settings->guest_symbols)
		if (!output_spares(settings->output,
				   strchr(*symbols, '=') ? strchr(*symbols, '=') + 1 : *symbols,
				   err))
			return NULL;

	struct session *session = session_open(path, &options, err);

	if (!session)
		return NULL;
	if (!session_wait(session, err)) {
		session_destroy(session);
		return NULL;
	}
	report_flags_warn(&session->profile);
	return session;
}

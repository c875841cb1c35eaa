// SPDX-License-Identifier: GPL-2.0-or-later
/* A report as the command line that makes it. */
#include "base/buffer.h"
#include "base/clock.h"
#include "report/report.h"

static void command_add_word(struct buffer *line, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:=@";
	bool quoted = !*word || word[strspn(word, plain)];

	buffer_printf(line, quoted ? " '" : " ");
	for (; *word; word++)
		if (*word == '\'')
			buffer_printf(line, "'\\''");
		else
			buffer_add(line, word, 1);
	buffer_add(line, "'", quoted);
}

static void command_add_flag(struct buffer *line, const char *flag, const char *value)
{
	command_add_word(line, flag);
	command_add_word(line, value);
}

/* Exact, so that the command selects the same samples. */
static void command_add_seconds(struct buffer *line, uint64_t time)
{
	buffer_printf(line, "%llu.%09llu", (unsigned long long)(time / SEC),
		      (unsigned long long)(time % SEC));
	while (line->at[line->count - 1] == '0')
		line->count--;
	line->count -= line->at[line->count - 1] == '.';
}

static void command_add_window(struct buffer *line, const char *flag, const struct filter *filter)
{
	buffer_printf(line, " %s ", flag);
	command_add_seconds(line, filter->from);
	buffer_add(line, ",", 1);
	if (filter->to)
		command_add_seconds(line, filter->to);
}

static void command_add_query(struct buffer *line, const struct query *query)
{
	const struct filter *filter = query->filter;

	if (query->by.count > 1 || (query->by.count && query->by.at[0] != KEY_FUNCTION))
		for (size_t i = 0; i < query->by.count; i++)
			buffer_printf(line, "%s%s", i ? "," : " --by ", key_name(query->by.at[i]));
	if (filter->event)
		command_add_flag(line, "--event",
				 query_event_name(query->profile, query_event(query)));
	if (filter->from || filter->to)
		command_add_window(line, "--time", filter);
	if (query->baseline && filter_has(query->baseline, FILTER_IN_FAST_CALLS) &&
	    !filter_has(filter, FILTER_IN_FAST_CALLS))
		command_add_flag(line, "--baseline", "fast");
	else if (query->baseline && query_baseline(query).profile == query->profile)
		command_add_window(line, "--baseline", query->baseline);
	vec_for_each(term, &filter->terms)
		command_add_flag(line, filter_flag(term->kind), term->text);
	if (filter->no_inline)
		command_add_word(line, "--no-inline");
	if (filter->frames)
		command_add_flag(line, "--frames", filter_frames_name(filter->frames));
	if (filter->fold_libraries)
		command_add_word(line, "--fold-libraries");
	if (query->bottom_up)
		command_add_word(line, "--bottom-up");
	if (query->fold_recursion)
		command_add_word(line, "--fold-recursion");
}

char *report_command(const struct report *report, const char *file)
{
	const struct query *query = &report->query;
	bool is_diff = query->baseline && query_baseline(query).profile != query->profile;
	bool of_stacks = report->format && report->format->of_stacks;
	struct buffer line = { 0 };

	buffer_printf(&line, "sampletop %s", is_diff ? "diff" : "report");
	if (is_diff)
		command_add_word(&line, report->baseline_file);
	command_add_word(&line, file);
	if (report->view && report->view != &views[0] && (report->view->per_event || !of_stacks))
		command_add_flag(&line, "--view", report->view->name);
	command_add_query(&line, query);
	if (is_diff && (!report->format || report->format == &formats[0]))
		command_add_word(&line, "--stdio");
	if (report->limit)
		buffer_printf(&line, " --limit %zu", report->limit);
	if (report->weight)
		command_add_flag(&line, "--weight",
				 report->weight == REPORT_WEIGHT_PERIOD ? "period" : "samples");
	if (report->format && report->format != &formats[0])
		command_add_flag(&line, "--format", report->format->name);
	return buffer_text(&line);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop report: one view of a recording, in any format. */
#include "cli/report_flags.h"

struct input_settings {
	const char *path;
	bool has_baseline, wants_graph;
	bool fast_baseline;	/* the calls that --in-calls leaves out */
	struct filter baseline; /* only its window */
};

FLAG_TEXT(set_input, struct input_settings, path)
FLAG_SWITCH(set_graph, struct input_settings, wants_graph)

static bool set_baseline(void *settings, const char *value, struct error *err)
{
	struct input_settings *input = settings;

	input->has_baseline = true;
	input->fast_baseline = filter_flags_is_word(value, "fast");
	return input->fast_baseline ||
	       filter_flags_parse_window("--baseline", value, &input->baseline, err);
}

/* perf's -g may be followed by a style, such as "graph,0.5,callee", which looks like a file. */
static const char *report_take_graph_view(struct args *args)
{
	static const char *const styles[] = { "none",	"graph",  "flat",  "fractal",
					      "folded", "caller", "callee" };

	for (size_t i = 0; i < args->words.count; i++) {
		const char *word = args->words.at[i];
		AUTO_FREE char *first = mem_strndup(word, strcspn(word, ","));

		for (size_t style = 0; style < ARRAY_SIZE(styles); style++) {
			if (strcmp(first, styles[style]) != 0)
				continue;
			vec_remove(&args->words, i, 1);
			return !style ? "functions" : strstr(word, "callee") ? "callers" : "tree";
		}
	}
	return "tree";
}

static const struct flag flags[] = {
	{ "input", 'i', "FILE", "the recording or perf.data; - is stdin", set_input },
	{ "baseline", 0, "FROM,TO|fast", "compare with this window, or with the fast calls",
	  set_baseline },
	{ "call-graph", 'g', NULL, NULL, set_graph },
};

static const struct flag_set input_flags = FLAG_SET("Input", flags);

static bool report_profile(const struct profile *profile, struct report_settings *settings,
			   struct filter_settings *filters, const struct input_settings *input,
			   struct error *err)
{
	if (!filter_flags_finish(filters, profile, err) ||
	    !filter_flags_check_window("--baseline", &input->baseline, profile, err))
		return false;

	CLEANUP(filter_deinit) struct filter fast = filter_of_fast_calls(&filters->filter);
	struct filter baseline = filters->filter;
	struct report report = settings->report;

	baseline.from = input->baseline.from;
	baseline.to = input->baseline.to;
	report.query.profile = profile;
	report.query.filter = &filters->filter;
	report.query.baseline = input->fast_baseline  ? &fast
				: input->has_baseline ? &baseline
						      : NULL;
	return report_save(settings->output, &report, err);
}

static bool report_parse(struct args *args, struct report_settings *settings,
			 struct filter_settings *filters, struct input_settings *input,
			 struct error *err)
{
	if (!args_parse(args, (void *[]){ input, settings, filters }, err))
		return false;

	const char *view = input->wants_graph ? report_take_graph_view(args) : views[0].name;

	if (!settings->report.view)
		settings->report.view = view_find(view, err);
	if (!report_flags_finish(settings, err))
		return false;
	if (args->words.count + (input->path != NULL) > 1)
		return error_usage(err,
				   "report reads one file; to compare two, use `sampletop diff`");
	if (!input->path)
		input->path = args->words.count ? args->words.at[0] : DEFAULT_FILE;

	const struct filter_term *calls = filter_calls_term(&filters->filter);

	if (input->fast_baseline &&
	    !(calls && calls->kind == FILTER_IN_CALLS && filter_term_calls(calls)->has_limit))
		return error_usage(
			err,
			"--baseline fast needs slow calls to compare, such as --in-calls handle:p99");
	report_flags_take_event(settings, filters);
	settings->needs_only_window = !input->has_baseline;
	return !input->has_baseline || report_flags_check_comparison(settings, err);
}

static int report_run(struct args *args)
{
	CLEANUP(report_flags_deinit) struct report_settings settings = { 0 };
	CLEANUP(filter_flags_deinit) struct filter_settings filters = { 0 };
	struct input_settings input = { 0 };
	struct error err = { 0 };

	if (!report_parse(args, &settings, &filters, &input, &err))
		return error_print(&err);

	struct session *session = report_flags_load(&settings, &filters.filter, input.path, &err);

	if (!session)
		return error_print(&err);

	bool ok = report_profile(&session->profile, &settings, &filters, &input, &err);

	session_destroy(session);
	return ok ? 0 : error_print(&err);
}

static const struct command command = {
	.name = "report",
	.rank = 40,
	.usage = "[FILE] [FLAG...]",
	.summary = "print a view of a recording, or export its stacks",
	.sets = { &input_flags, &report_flags, &filter_flags },
	.most_words = 2,
	.run = report_run,
};
COMMAND(command);

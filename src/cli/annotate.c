// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop annotate: one function's source and instructions, with their samples. */
#include <strings.h>

#include "cli/report_flags.h"
#include "cli/source_flags.h"
#include "query/annotation/choice.h"
#include "report/annotation.h"

/* The index of the word among the choices, or -1. */
static int find_word(const char *value, const char *const *choices, int count)
{
	AUTO_FREE char *copy = mem_strdup(value);
	const char *word = text_trim(copy);

	while (count-- && strcasecmp(word, choices[count]) != 0)
		continue;
	return count;
}

static bool set_show(void *settings, const char *value, struct error *err)
{
	static const char *const modes[ANNOTATION_MODES] = { "both", "source", "assembly" };
	int mode = find_word(value, modes, ANNOTATION_MODES);

	if (mode < 0)
		return error_usage(err, "--show takes source, assembly or both, not '%s'", value);
	((struct annotation_style *)settings)->mode = mode;
	return true;
}

static bool set_syntax(void *settings, const char *value, struct error *err)
{
	static const char *const syntaxes[] = { "intel", "att", "at&t" };
	int syntax = find_word(value, syntaxes, ARRAY_SIZE(syntaxes));

	((struct annotation_style *)settings)->intel = !syntax;
	return syntax >= 0 || error_usage(err, "--syntax takes att or intel, not '%s'", value);
}

static bool ignore(void *settings UNUSED, const char *value UNUSED, struct error *err UNUSED)
{
	return true;
}

static const struct flag flags[] = {
	{ "show", 0, "WHAT", "source, assembly or both (the default)", set_show },
	{ "syntax", 0, "NAME", "of x86-64 instructions: att (the default) or intel", set_syntax },
	{ "disassembler-style", 'M', "NAME", NULL, set_syntax },
	{ "stdio", 0, NULL, NULL, ignore },
};

static const struct flag_set style_flags = FLAG_SET("Listing", flags);

static bool annotate(const struct query *query, const char *typed,
		     const struct annotation_style *style, struct error *err)
{
	struct buffer others = { 0 };
	struct site site;
	bool found = choose_function(query, typed, &site, &others, err);

	if (found && others.count)
		error_warn(
			"showing the hottest of that name; give a whole name, or --module, for: %s",
			buffer_text(&others));
	vec_free(&others);
	if (!found)
		return false;

	struct annotation *annotation = annotation_create(site.function, site.module);

	report_write_annotation(stdout, annotation, query, style);
	annotation_destroy(annotation);
	return true;
}

static int annotate_run(struct args *args)
{
	const struct report_settings by_line = { .report.query.by = { 1, { KEY_LINE } } };
	CLEANUP(filter_flags_deinit) struct filter_settings filters = { 0 };
	CLEANUP(source_map_deinit) struct source_map sources = { 0 };
	struct annotation_style style = { .sources = &sources };
	struct error err = { 0 };

	if (!args_parse(args, (void *[]){ &style, &sources, &filters }, &err))
		return error_print(&err);

	size_t count = args->words.count;
	const char *function = count ? text_trim(args->words.at[count - 1]) : "";

	if (!*function || (count == 1 && access(DEFAULT_FILE, F_OK) != 0)) {
		error_usage(&err,
			    "give a recording and a function: sampletop annotate FILE FUNCTION");
		return error_print(&err);
	}

	struct session *session = report_flags_load(
		&by_line, &filters.filter, count == 2 ? args->words.at[0] : DEFAULT_FILE, &err);

	if (!session)
		return error_print(&err);

	const struct query query = { .profile = &session->profile, .filter = &filters.filter };
	bool ok = filter_flags_finish(&filters, query.profile, &err) &&
		  annotate(&query, function, &style, &err);

	session_destroy(session);
	return ok ? 0 : error_print(&err);
}

static const struct command annotate_subcommand = {
	.name = "annotate",
	.rank = 45,
	.usage = "[FILE] FUNCTION [FLAG...]",
	.summary = "print a function's source and instructions, with their samples",
	.sets = { &style_flags, &source_flags, &filter_flags },
	.most_words = 2,
	.run = annotate_run,
};
COMMAND(annotate_subcommand);

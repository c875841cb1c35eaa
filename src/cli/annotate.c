// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop annotate: one function's source and instructions, with their samples. */
#include <strings.h>
#include <sys/ioctl.h>

#include "cli/report_flags.h"
#include "cli/source_flags.h"
#include "query/annotation/choice.h"
#include "query/pairing.h"
#include "query/scan/cache.h"
#include "report/annotation.h"
#include "report/annotation_diff.h"

enum {
	PIPE_COLUMNS = 240 /* of a comparison that is not printed to a terminal */
};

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
	{ "show", 0, "WHAT", "source, assembly or both (the default, but source for two files)",
	  set_show },
	{ "syntax", 0, "NAME", "of x86-64 instructions: att (the default) or intel", set_syntax },
	{ "disassembler-style", 'M', "NAME", NULL, set_syntax },
	{ "stdio", 0, NULL, NULL, ignore },
};

static const struct flag_set style_flags = FLAG_SET("Listing", flags);

/* One recording, and the function that was chosen in it. */
struct subject {
	struct session *session;
	struct filter filter; /* borrows its terms */
	struct query query;
	struct annotated_run run;
};

static bool subject_load(struct subject *subject, const char *path, const struct filter *filter,
			 struct error *err)
{
	const struct report_settings by_line = { .report.query.by = { 1, { KEY_LINE } } };

	subject->session = report_flags_load(&by_line, filter, path, err);
	if (!subject->session)
		return false;
	subject->query =
		(struct query){ .profile = &subject->session->profile, .filter = &subject->filter };
	subject->run = (struct annotated_run){ .query = &subject->query, .style.recording = path };
	return true;
}

static bool subject_choose(struct subject *subject, const char *typed,
			   const struct annotation_style *style, struct error *err)
{
	const char *path = subject->run.style.recording;
	struct buffer others = { 0 };
	struct site site;
	bool found = choose_function(&subject->query, typed, &site, &others, err);

	if (found && others.count)
		error_warn(
			"showing the hottest of that name; give a whole name, or --module, for: %s",
			buffer_text(&others));
	vec_free(&others);
	if (found)
		subject->run.annotation = annotation_create(site.function, site.module);
	subject->run.style = *style;
	subject->run.style.recording = path;
	return found;
}

static void subject_deinit(struct subject *subject)
{
	if (subject->run.annotation)
		annotation_destroy(subject->run.annotation);
	session_destroy(subject->session);
}

static bool annotate_one(const char *path, const char *function, struct filter_settings *filters,
			 struct annotation_style style, struct error *err)
{
	CLEANUP(subject_deinit) struct subject subject = { 0 };

	if (style.mode == ANNOTATION_MODES)
		style.mode = ANNOTATION_BOTH;
	if (!subject_load(&subject, path, &filters->filter, err) ||
	    !filter_flags_finish(filters, subject.query.profile, err))
		return false;
	subject.filter = filters->filter;
	if (!subject_choose(&subject, function, &style, err))
		return false;
	report_write_annotation(stdout, subject.run.annotation, &subject.query, &subject.run.style);
	return true;
}

static int output_columns(void)
{
	struct winsize size;

	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : PIPE_COLUMNS;
}

static bool annotate_two(char *const *paths, const char *function, struct filter_settings *filters,
			 struct annotation_style style, struct error *err)
{
	CLEANUP(subject_deinit) struct subject before = { 0 };
	CLEANUP(subject_deinit) struct subject after = { 0 };

	if (style.mode == ANNOTATION_MODES)
		style.mode = ANNOTATION_SOURCE;
	if (!strcmp(paths[0], "-") && !strcmp(paths[1], "-"))
		return error_usage(err, "only one of the recordings can come from stdin");
	if (!subject_load(&before, paths[0], &filters->filter, err) ||
	    !subject_load(&after, paths[1], &filters->filter, err) ||
	    !filter_flags_finish(filters, after.query.profile, err))
		return false;
	before.filter = after.filter = filters->filter;
	if (!query_match_event(&after.query, before.query.profile, &before.filter, err))
		return error_set(err, "cannot compare with %s: %s; record both in the same way",
				 paths[0], err->message);
	if (!subject_choose(&after, function, &style, err))
		return error_set(err, "%s: %s", paths[1], err->message);

	CLEANUP(pairing_deinit) struct pairing pairing = { 0 };

	pairing_init(&pairing, cache_names(after.query.profile), cache_names(before.query.profile));
	/* By its whole name first: another function that the typed name fits may be hotter here. */
	if (!subject_choose(&before,
			    pairing_baseline_name(&pairing, after.run.annotation->function), &style,
			    err) &&
	    !subject_choose(&before, function, &style, err))
		return error_set(err, "%s: %s", paths[0], err->message);
	report_write_annotation_diff(stdout, &before.run, &after.run, output_columns());
	return true;
}

static int annotate_run(struct args *args)
{
	CLEANUP(filter_flags_deinit) struct filter_settings filters = { 0 };
	CLEANUP(source_map_deinit) struct source_map sources = { 0 };
	/* The mode is none until --show gives one, since its default depends on the files. */
	struct annotation_style style = { .mode = ANNOTATION_MODES, .sources = &sources };
	struct error err = { 0 };

	if (!args_parse(args, (void *[]){ &style, &sources, &filters }, &err))
		return error_print(&err);

	size_t count = args->words.count;
	const char *function = count ? text_trim(args->words.at[count - 1]) : "";
	bool ok;

	if (!*function || (count == 1 && access(DEFAULT_FILE, F_OK) != 0))
		ok = error_usage(
			&err, "give a recording and a function: sampletop annotate FILE FUNCTION");
	else if (count == 3)
		ok = annotate_two(args->words.at, function, &filters, style, &err);
	else
		ok = annotate_one(count == 2 ? args->words.at[0] : DEFAULT_FILE, function, &filters,
				  style, &err);
	return ok ? 0 : error_print(&err);
}

static const struct command annotate_subcommand = {
	.name = "annotate",
	.rank = 45,
	.usage = "[FILE | OLD NEW] FUNCTION [FLAG...]",
	.summary = "print a function's source and instructions, with their samples",
	.sets = { &style_flags, &source_flags, &filter_flags },
	.most_words = 3,
	.run = annotate_run,
};
COMMAND(annotate_subcommand);

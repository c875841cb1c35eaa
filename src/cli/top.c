// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop top: the live view, or where there is no terminal a report at the end. */
#include <unistd.h>

#include "cli/capture_flags.h"
#include "cli/source_flags.h"
#include "cli/watch.h"
#include "cli/filter_flags.h"
#include "query/frames.h"
#include "report/report.h"
#include "ui/ui.h"

struct top {
	struct session_options options;
	struct source_map sources;
	struct filter filter;
	bool stdio;
};

static bool set_output(void *settings, const char *value, struct error *err)
{
	((struct top *)settings)->options.output = value;
	return strcmp(value, "-") != 0 ||
	       error_usage(err, "standard output shows the profile; to record to it, run: "
				"sampletop record -o -");
}

FLAG_SWITCH(set_stdio, struct top, stdio)

static bool set_frames(void *settings, const char *value, struct error *err)
{
	return frames_parse(value, &((struct top *)settings)->filter, err);
}

static const struct flag top_table[] = {
	{ "output", 'o', "FILE", "record to this file too", set_output },
	{ "frames", 0, "KIND", FRAMES_HELP, set_frames },
	{ "stdio", 0, NULL, "print a report at the end, even on a terminal", set_stdio },
};

static const struct flag_set top_flags = FLAG_SET("Output", top_table);

static bool top_print(const struct top *top, struct session *session, struct error *err)
{
	const struct session_options *options = &top->options;

	if (!options->target.command && !options->duration)
		error_warn("profiling %s; Ctrl-C ends it and prints the report",
			   options->target.name);
	return watch_session(session, &(struct watcher){ 0 }, err) &&
	       report_write(stdout,
			    &(struct report){ .query = { .profile = &session->profile,
							 .filter = &top->filter } },
			    err);
}

static bool top_show(struct top *top, struct error *err)
{
	struct session_options *options = &top->options;

	options->interactive = options->capture_output = !top->stdio && isatty(STDOUT_FILENO);
	if (options->interactive && !ui_check_terminal(err))
		return false;

	struct session *session = session_start(options, err);

	if (!session)
		return false;
	if (session->kept_path)
		error_warn("kept the earlier recording as %s", session->kept_path);

	bool ok = options->interactive ? ui_run(session,
						&(struct ui_options){ .filter = &top->filter,
								      .sources = &top->sources },
						err)
				       : top_print(top, session, err);

	session_destroy(session);
	return ok;
}

static int top_run(struct args *args)
{
	struct top top = { 0 };
	struct error err;
	bool ok = args_parse(args, (void *[]){ &top.options, &top.options, &top, &top.sources },
			     &err) &&
		  capture_flags_finish(&top.options, args, &err) && top_show(&top, &err);

	capture_flags_deinit(&top.options);
	source_map_deinit(&top.sources);
	return ok ? 0 : error_print(&err);
}

static const struct command command = {
	.name = "top",
	.rank = 10,
	.usage = "[FLAG...] [-- COMMAND...]",
	.summary = "profile live (the default)",
	.sets = { &target_flags, &capture_flags, &top_flags, &source_flags },
	.takes_command = true,
	.run = top_run,
};

COMMAND(command);

// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop replay: the screens on a recording, or where there is no terminal a report. */
#include <unistd.h>

#include "cli/report_flags.h"
#include "cli/source_flags.h"
#include "query/frames.h"
#include "report/report.h"
#include "ui/ui.h"

struct replay_settings {
	const char *path;
	struct source_map sources;
	bool stdio;
	size_t memory;
	struct filter window;
	VEC(const char *) guest_symbols;
};

FLAG_TEXT(set_input, struct replay_settings, path)
FLAG_SWITCH(set_stdio, struct replay_settings, stdio)
FLAG_LIST(set_guest_symbols, struct replay_settings, guest_symbols)

static bool set_memory(void *settings, const char *value, struct error *err)
{
	return report_flags_parse_memory(value, &((struct replay_settings *)settings)->memory, err);
}

static bool set_time(void *settings, const char *value, struct error *err)
{
	return filter_flags_parse_window("--time", value,
					 &((struct replay_settings *)settings)->window, err);
}

static bool set_frames(void *settings, const char *value, struct error *err)
{
	return frames_parse(value, &((struct replay_settings *)settings)->window, err);
}

static const struct flag replay_table[] = {
	{ "input", 'i', "FILE", "the recording or perf.data; - is standard input", set_input },
	{ "guest-symbols", 0, "[VM=]FILE", "for a perf.data: a guest's kernel symbols",
	  set_guest_symbols },
	{ "time", 0, "FROM,TO", "read only this part, in seconds from the start", set_time },
	{ "memory", 0, "SIZE", "stay near this, or say that a view cannot", set_memory },
	{ "frames", 0, "KIND", FRAMES_HELP, set_frames },
	{ "stdio", 0, NULL, "print a report, even on a terminal", set_stdio },
};

static const struct flag_set replay_flags = FLAG_SET("Flags", replay_table);

static bool replay_print(struct session *session, const struct filter *window, struct error *err)
{
	struct query query = { .profile = &session->profile, .filter = window };

	if (!session_wait(session, err) ||
	    !filter_flags_check_window("--time", window, &session->profile, err))
		return false;
	report_flags_warn(&session->profile);
	return report_write(stdout, &(struct report){ .query = query }, err);
}

static bool replay_show(struct replay_settings *settings, const struct args *args,
			struct error *err)
{
	struct replay_options options = { .follow = true,
					  .guest_symbols = settings->guest_symbols.at,
					  .guest_symbol_count = settings->guest_symbols.count };
	bool draws = !settings->stdio && isatty(STDOUT_FILENO);

	if (settings->path && args->words.count)
		return error_usage(err, "both %s and %s were given; replay shows one file",
				   settings->path, args->words.at[0]);
	if (!settings->path)
		settings->path = args->words.count ? args->words.at[0] : DEFAULT_FILE;
	if (draws && !ui_check_terminal(err))
		return false;
	report_flags_set_window(&options, &settings->window);
	report_flags_set_memory(&options, settings->memory, draws, 1);

	struct session *session = session_open(settings->path, &options, err);
	bool ok = session && (draws ? ui_run(session,
					     &(struct ui_options){ .filter = &settings->window,
								   .sources = &settings->sources },
					     err)
				    : replay_print(session, &settings->window, err));

	session_destroy(session);
	return ok;
}

static int replay_run(struct args *args)
{
	struct replay_settings settings = { 0 };
	struct error err;
	bool ok = args_parse(args, (void *[]){ &settings, &settings.sources }, &err) &&
		  replay_show(&settings, args, &err);

	vec_free(&settings.guest_symbols);
	source_map_deinit(&settings.sources);
	return ok ? 0 : error_print(&err);
}

static const struct command command = {
	.name = "replay",
	.rank = 30,
	.usage = "[FILE] [FLAG...]",
	.summary = "show a recording or a perf.data on the same screens",
	.sets = { &replay_flags, &source_flags },
	.most_words = 1,
	.run = replay_run,
};

COMMAND(command);

// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop record */
#include <ctype.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/capture_flags.h"
#include "cli/push.h"
#include "cli/watch.h"
#include "query/site.h"
#include "report/report.h"

struct record {
	struct session_options options;
	struct push push;
	bool quiet;
	bool shows_progress;
	struct map told; /* the hashes of the notices that have been printed */
	uint64_t shown;	 /* the profile's time when progress last was */
};

FLAG_TEXT(set_output, struct record, options.output)
FLAG_SWITCH(set_quiet, struct record, quiet)

/* 10m is minutes, and 10M is a size. */
static bool keep_is_size(const char *value)
{
	const char *unit = value + strspn(value, " \t0123456789.");

	if (tolower((unsigned char)*unit) != 'm')
		return *unit && strchr("kKgGbB", *unit);
	return strpbrk(unit, "bB") || (*unit == 'M' && !isalpha((unsigned char)unit[1]));
}

static bool set_keep(void *settings, const char *value, struct error *err)
{
	struct session_options *options = &((struct record *)settings)->options;
	uint64_t bytes;

	if (!keep_is_size(value))
		return text_parse_duration("--keep", value, &options->keep_time, err) &&
		       (options->keep_time || error_usage(err, "--keep must be above 0"));
	if (!text_parse_size("--keep", value, &bytes, err))
		return false;
	options->keep_size = bytes;
	return bytes || error_usage(err, "--keep must be above 0");
}

static const struct flag record_table[] = {
	{ "output", 'o', "FILE", "the recording (" DEFAULT_FILE "); - is standard output",
	  set_output },
	{ "keep", 0, "TIME|SIZE", "hold only the latest 10m or 50MB; write on SIGUSR2 and at exit",
	  set_keep },
	{ "quiet", 'q', NULL, "print no progress and no summary", set_quiet },
};

static const struct flag_set record_flags = FLAG_SET("Output", record_table);

/* A job in the background, or one whose screen belongs to `replay -`, must not draw on it. */
static bool record_may_draw(const struct record *record)
{
	const char *path = record->options.output;

	return !record->quiet && (!path || strcmp(path, "-") != 0) &&
	       tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void record_clear_progress(struct record *record)
{
	if (record->shows_progress)
		fputs("\r\033[K", stderr);
	record->shows_progress = false;
}

static void record_warn(void *context, const char *notice)
{
	struct record *record = context;

	if (record->quiet || map_get(&record->told, site_hash(notice)))
		return;
	map_put(&record->told, site_hash(notice), 1);
	record_clear_progress(record);
	error_warn("%s", notice);
}

static void record_on_pull(void *context, struct session *session)
{
	struct record *record = context;
	uint64_t seconds = session->profile.end / SEC;
	struct winsize size = { .ws_col = 80 };

	query_notices(&session->profile, record_warn, record);
	push_advance(&record->push, &session->profile);
	if (seconds == record->shown || !record_may_draw(record))
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);

	AUTO_FREE char *line =
		mem_printf("sampletop: %s %02u:%02u, %s samples, %s",
			   session->state == SESSION_LIVE ? "recording" : "finishing",
			   (unsigned)(seconds / 60), (unsigned)(seconds % 60),
			   text_count(session->sample_count).text,
			   session_keeps(&record->options) ? "in memory"
			   : !session->path		   ? "pushing"
							   : text_size(session->file_size).text);

	/* The cursor goes back, so that the command's own output writes over it. */
	fprintf(stderr, "%.*s\033[K\r", size.ws_col ? size.ws_col - 1 : 79, line);
	record->shows_progress = true;
	record->shown = seconds;
}

static bool record_save(struct record *record, const struct session *session, struct error *err)
{
	const char *path = record->options.output;
	bool replaces = strcmp(path, "-") != 0 && !access(path, F_OK);

	if (!session_save(session, path, err))
		return false;
	if (!record->quiet)
		error_warn("wrote the last %s to %s%s",
			   text_duration(session->profile.end - session->profile.start).text, path,
			   replaces ? ", and kept the earlier file as .old" : "");
	return true;
}

static void record_on_request(void *context, struct session *session)
{
	struct record *record = context;
	struct error err;

	record_clear_progress(record);
	if (!session_keeps(&record->options))
		error_warn("SIGUSR2 does nothing without --keep");
	else if (!strcmp(record->options.output, "-"))
		error_warn("standard output takes one recording, which is written at exit");
	else if (!record_save(record, session, &err))
		error_print(&err);
}

static void record_summarise(const struct record *record, const struct session *session)
{
	const char *path = record->options.output;

	report_write_summary(stderr, &(struct query){ .profile = &session->profile,
						      .filter = &(struct filter){ 0 } });
	if (session_keeps(&record->options))
		return;
	error_warn("wrote %s samples to %s (%s)", text_count(session->sample_count).text,
		   strcmp(path, "-") != 0 ? path : "standard output",
		   text_size(session->file_size).text);
}

static int record_session(struct record *record, struct session *session)
{
	const struct session_options *options = &record->options;
	struct error err;

	if (!push_start(&record->push, session, &err))
		return error_print(&err);
	if (session->kept_path && !record->quiet)
		error_warn("kept the earlier recording as %s", session->kept_path);
	if (!options->target.command && !options->duration && !record->quiet)
		error_warn("recording %s; Ctrl-C ends it", options->target.name);

	bool ok = watch_session(
		session, &(struct watcher){ record, record_on_pull, record_on_request }, &err);

	query_notices(&session->profile, record_warn, record);
	record_clear_progress(record);
	if (ok && !record->quiet && options->output)
		record_summarise(record, session);

	bool pushed = push_finish(&record->push, &session->profile, record->quiet);

	if (!ok || (session_keeps(&record->options) && !record_save(record, session, &err)))
		return error_print(&err);
	/* With neither a command's status to pass on nor a file, the push is all that there is. */
	return pushed || options->output || options->target.command ? session->command_status
								    : EXIT_FAILURE;
}

static int record_run(struct args *args)
{
	struct record record = { .push = { .warn = record_warn, .context = &record } };
	struct session_options *options = &record.options;
	struct session *session = NULL;
	struct error err;

	bool ok = args_parse(args, (void *[]){ options, options, &record, &record.push }, &err);

	if (!options->output && !record.push.url)
		options->output = DEFAULT_FILE;
	if (ok && push_prepare(&record.push, options, &err) &&
	    capture_flags_finish(options, args, &err))
		session = session_start(options, &err);

	int status = session ? record_session(&record, session) : error_print(&err);

	session_destroy(session);
	push_deinit(&record.push);
	map_deinit(&record.told);
	capture_flags_deinit(options);
	return status;
}

static const struct command command = {
	.name = "record",
	.rank = 20,
	.usage = "[FLAG...] [-- COMMAND...]",
	.summary = "record a profile to a file, or push it to a server",
	.sets = { &target_flags, &capture_flags, &record_flags, &push_flags },
	.takes_command = true,
	.run = record_run,
};

COMMAND(command);

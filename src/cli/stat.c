// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop stat: the Counters view as text, CSV or JSON, with no sampling. */
#include <errno.h>
#include <strings.h>

#include "base/clock.h"
#include "base/output.h"
#include "cli/capture_flags.h"
#include "cli/report_flags.h"
#include "cli/watch.h"
#include "query/views/readings.h"
#include "report/report.h"
#include "report/table.h"

struct stat_run {
	struct session_options options;
	struct keys by;
	uint64_t interval;
	const struct format *format;
	const char *path;

	struct output output;
	FILE *out; /* the output's */
	int write_error;
	uint64_t printed; /* the time of the last reading that -I has printed */
};

static bool set_events(void *settings, const char *value, struct error *err UNUSED)
{
	capture_flags_append(&((struct stat_run *)settings)->options.capture.counted, value);
	return true;
}

static bool set_by(void *settings, const char *value, struct error *err)
{
	struct keys *by = &((struct stat_run *)settings)->by;

	if (keys_parse(by, value, err) && by->count == 1 &&
	    (keys_have(by, KEY_CPU) || keys_have(by, KEY_PROCESS) || keys_have(by, KEY_CGROUP) ||
	     keys_have(by, KEY_VM)))
		return true;
	return error_usage(err, "--by takes one of cpu, process, cgroup and vm, not '%s'", value);
}

static bool set_by_cpu(void *settings, const char *value UNUSED, struct error *err)
{
	return set_by(settings, "cpu", err);
}

static bool set_interval(void *settings, const char *value, struct error *err)
{
	uint64_t *interval = &((struct stat_run *)settings)->interval;
	bool parsed = text_parse_number("-I", value, 10, 86400000, interval, err);

	*interval *= MSEC;
	return parsed;
}

static bool set_format(void *settings, const char *value, struct error *err)
{
	const struct format **format = &((struct stat_run *)settings)->format;

	*format = format_find(value, err);
	return (*format && !(*format)->of_stacks) ||
	       error_usage(err, "--format takes text, csv or json, not '%s'", value);
}

static bool set_output(void *settings, const char *value, struct error *err UNUSED)
{
	((struct stat_run *)settings)->path = strcmp(value, "-") != 0 ? value : NULL;
	return true;
}

static const struct flag stat_table[] = {
	{ "event", 'e', "EVENTS", "events and {groups} to count", set_events },
	{ "count", 0, "EVENTS", NULL, set_events },
	{ "by", 0, "cpu|process|cgroup|vm", "count each of these separately", set_by },
	{ "no-aggr", 'A', NULL, NULL, set_by_cpu },
	{ "interval", 'I', "MS", "print the counts of each interval", set_interval },
	{ "interval-print", 0, "MS", NULL, set_interval },
	{ "format", 0, "text|csv|json", "without it, the extension of -o decides", set_format },
	{ "output", 'o', "OUT", "write there, not to standard output", set_output },
};

static const struct flag_set stat_flags = FLAG_SET("Counting", stat_table);

static void stat_write(const struct stat_run *run, const struct profile *profile,
		       const struct sheet *sheet, uint64_t time)
{
	const char *target = query_run_text(profile, query_run(profile).target);

	if (!strcmp(run->format->name, "csv")) {
		table_write_csv(run->out, sheet, 0, !run->printed);
	} else if (!strcmp(run->format->name, "json")) {
		json_t *notes = json_array();

		vec_for_each(note, &sheet->notes)
			json_array_append_new(notes, table_json_text(*note));
		table_write_json(run->out,
				 json_pack("{si so so so so}", "version", 1, "target",
					   table_json_text(target), "time_ns",
					   table_json_count(time), "rows", table_to_json(sheet, 0),
					   "notes", notes),
				 run->interval);
	} else {
		AUTO_FREE char *name = text_printable(target);

		fprintf(run->out, "%sCounters of %s", run->printed ? "\n" : "", name);
		if (run->interval)
			fprintf(run->out, ", %.3f to %.3f s", (double)run->printed / SEC,
				(double)time / SEC);
		fputs("\n\n", run->out);
		table_write_text(run->out, sheet, 0);
	}
}

/* All that is not yet printed, up to `time`. */
static void stat_print(struct stat_run *run, const struct profile *profile, uint64_t time)
{
	const struct filter window = { .from = run->printed, .to = run->interval ? time : 0 };
	struct sheet *sheet = counters_sheet(
		&(struct query){ .profile = profile, .filter = &window, .by = run->by });

	/* Scripts get a flat table, with the same columns in every interval. */
	vec_for_each(row, &sheet->rows)
		if (run->format != &formats[0])
			(*row)->depth = 0;
	stat_write(run, profile, sheet, time);
	sheet_destroy(sheet);
	run->printed = time;
	if ((fflush(run->out) || ferror(run->out)) && !run->write_error)
		run->write_error = errno;
}

/* The time of the first reading after `after`, or 0. Each ends with a row that counts nothing. */
static uint64_t stat_next_reading(const struct profile *profile, uint64_t after)
{
	vec_for_each(segment, &profile->segments)
		if ((*segment)->end > after)
			vec_for_each(row, &(*segment)->rows.counts)
				if (row->time > after && !row->enabled && !row->raw)
					return row->time;
	return 0;
}

static void stat_print_intervals(void *context, struct session *session)
{
	struct stat_run *run = context;

	for (uint64_t time;
	     run->interval && (time = stat_next_reading(&session->profile, run->printed));)
		stat_print(run, &session->profile, time);
	if (run->write_error && session->state == SESSION_LIVE)
		session_stop(session);
}

static bool stat_watch(struct stat_run *run, struct session *session, struct error *err)
{
	const struct profile *profile = &session->profile;

	if (!run->interval) /* totals need every reading */
		session->profile.memory_budget = 0;
	if (!watch_session(session,
			   &(struct watcher){ .context = run, .pulled = stat_print_intervals },
			   err))
		return false;
	if (!run->interval)
		stat_print(run, profile, profile->end);
	vec_for_each(segment, &profile->segments)
		vec_for_each(notice, &(*segment)->rows.notices)
			error_warn("%s", segment_text(*segment, notice->text));
	errno = run->write_error;
	return errno ? error_errno(err, "cannot write %s", run->output.name)
		     : output_commit(&run->output, err);
}

/* An earlier file is replaced only when there are counts to print. */
static struct session *stat_start(struct stat_run *run, struct error *err)
{
	struct capture_options *capture = &run->options.capture;
	char *const *command = run->options.target.command;

	if (!run->format && run->path)
		run->format = report_flags_format_of(run->path);
	if (!run->format || run->format->of_stacks)
		run->format = &formats[0];
	capture->no_sampling = capture->no_arguments = true;
	capture->count_by_cpu = keys_have(&run->by, KEY_CPU);
	capture->count_by_process = run->by.count && !capture->count_by_cpu;
	capture->totals_only = !run->interval;
	capture->reading_interval = run->interval ? run->interval : SEC;

	if ((command && !output_spares(run->path, command[0], err)) ||
	    !output_open(&run->output, run->path, 0, err))
		return NULL;
	run->out = run->output.file;

	struct session *session = session_start(&run->options, err);

	/* Intervals can then be read while the counting goes on. */
	if (session && run->interval && !output_commit(&run->output, err))
		run->write_error = err->number;
	return session;
}

static int stat_run(struct args *args)
{
	struct stat_run run = { 0 };
	struct session *session = NULL;
	struct error err = { 0 };

	if (args_parse(args, (void *[]){ &run.options, &run }, &err) &&
	    capture_flags_finish(&run.options, args, &err))
		session = stat_start(&run, &err);

	int status = session && stat_watch(&run, session, &err) ? session->command_status
								: error_print(&err);

	output_close(&run.output);
	session_destroy(session);
	capture_flags_deinit(&run.options);
	return status;
}

static const struct command command = {
	.name = "stat",
	.rank = 70,
	.usage = "[FLAG...] [-- COMMAND...]",
	.summary = "count events, and print them scaled",
	.sets = { &target_flags, &stat_flags },
	.takes_command = true,
	.run = stat_run,
};
COMMAND(command);

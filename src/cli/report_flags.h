// SPDX-License-Identifier: GPL-2.0-or-later
/* What `report` and `diff` share: the flags that shape a report, and loading a file for one. */
#pragma once
#include "cli/filter_flags.h"
#include "pipeline/session.h"
#include "report/report.h"

struct report_settings {
	struct report report;
	const char *output;
	const char *event;	/* that of --event, which decides how a perf.data is read */
	bool stdio;		/* no screen, even on a terminal */
	bool needs_only_window; /* loading may skip what lies outside the filter's times */
	bool has_limit;
	bool on_screen, compares_files;
	size_t memory; /* 0 unless given */
	VEC(const char *) guest_symbols;
};

extern const struct flag_set report_flags;

/* The format that a file's name asks for; or NULL, with a warning if its extension is unknown. */
const struct format *report_flags_format_of(const char *path);
/* Chooses the default view and the format, and refuses what does not go together. */
bool report_flags_finish(struct report_settings *settings, struct error *err);
/* Takes the event that was named, or that --by waker implies. */
void report_flags_take_event(struct report_settings *settings, struct filter_settings *filters);
/* After that: whether the view and the format can show a comparison. */
bool report_flags_check_comparison(const struct report_settings *settings, struct error *err);
void report_flags_deinit(struct report_settings *settings);
/* Prints the profile's notices, such as those of damage, to stderr. */
void report_flags_warn(const struct profile *profile);
/* Reads the file, and passes on what it warns of. NULL on failure. */
struct session *report_flags_load(const struct report_settings *settings,
				  const struct filter *filter, const char *path, struct error *err);
/* Divides --memory, or its default for 0, among that many files. */
void report_flags_set_memory(struct replay_options *options, size_t memory, bool on_screen,
			     size_t files);
/* Lets loading skip what lies outside the filter's times. */
void report_flags_set_window(struct replay_options *options, const struct filter *filter);
bool report_flags_parse_memory(const char *text, size_t *memory, struct error *err);
/* A percentage of 0 or more, with or without its sign. */
bool report_flags_parse_percent(const char *flag, const char *text, double *percent,
				struct error *err);

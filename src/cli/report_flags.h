// SPDX-License-Identifier: GPL-2.0-or-later
/* What `report` and `diff` share: the flags that shape a report, and loading a file for one. */
#pragma once
#include "cli/filter_flags.h"
#include "pipeline/session.h"
#include "report/report.h"

struct report_settings {
	struct report report;
	const char *output;
	bool stdio;		/* no screen, even on a terminal */
	bool needs_only_window; /* loading may skip what lies outside the filter's times */
	VEC(const char *) guest_symbols;
};

extern const struct flag_set report_flags;

/* Settles the view and the format, and refuses what does not go together. */
bool report_flags_finish(struct report_settings *settings, struct error *err);
/* After that: whether the view and the format can show a comparison. */
bool report_flags_check_comparison(const struct report_settings *settings, struct error *err);
void report_flags_deinit(struct report_settings *settings);
/* Prints the profile's notices, such as those of damage, to stderr. */
void report_flags_warn(const struct profile *profile);
/* Reads the file, and passes on what it warns of. NULL on failure. */
struct session *report_flags_load(const struct report_settings *settings,
				  const struct filter *filter, const char *path, struct error *err);
/* A percentage of 0 or more, with or without its sign. */
bool report_flags_parse_percent(const char *flag, const char *text, double *percent,
				struct error *err);

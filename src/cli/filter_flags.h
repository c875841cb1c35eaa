/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The FILTER flags of the commands that read a recording. The set takes a struct filter_settings.
 */
#pragma once

#include "cli/command.h"
#include "query/filter.h"

#define FRAMES_HELP "of Python, Java, Node.js: mixed, native, runtime, all"

struct filter_settings {
	struct filter filter;
	const char *event; /* the name given, which only a profile can turn into filter.event */
	bool no_wall;	   /* --in-calls does not make that the default event */
	bool at_peak;	   /* --time peak */
};

extern const struct flag_set filter_flags;

/* Once the profile is loaded: finds the event, and checks that the time lies within the run. */
bool filter_flags_finish(struct filter_settings *settings, const struct profile *profile,
			 struct error *err);
/* For any flag that takes FROM,TO: sets the filter's window, and checks it against a profile. */
bool filter_flags_parse_window(const char *flag, const char *value, struct filter *filter,
			       struct error *err);
bool filter_flags_check_window(const char *flag, const struct filter *filter,
			       const struct profile *profile, struct error *err);
/* Whether a flag's value is this word, in any case. */
bool filter_flags_is_word(const char *value, const char *word);
void filter_flags_deinit(struct filter_settings *settings);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The full-screen views of a session, live or replayed. */
#pragma once

#include "pipeline/session.h"
#include "query/filter.h"

/* All zeros is valid. */
struct ui_options {
	const struct filter *filter;	/* the selection to start with */
	const struct session *baseline; /* an ended session to compare with */
	const struct source_map *sources;
};

/* Whether the screen can open on stdout. Keys come from /dev/tty where stdin is no terminal. */
bool ui_check_terminal(struct error *err);
/*
 * Shows the session until the user quits or a signal ends the program. Then it ends a launched
 * command, stops the session, waits for its end, and prints the top ten functions to stdout.
 * False if the screen cannot open or the session failed.
 */
bool ui_run(struct session *session, const struct ui_options *options, struct error *err);

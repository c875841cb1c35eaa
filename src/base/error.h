/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way to report a failure. A function that can fail takes a `struct error *` last, and
 * returns false or NULL. A message says what failed, on what, and what to do, without a full stop.
 */
#pragma once

#include "base/macros.h"

struct error {
	bool usage; /* the command line is at fault: exit status 2, not 1 */
	int number; /* errno, where error_errno() set it */
	char message[1024];
};

/* These return false, for `return error_set(...)`. The arguments may include err->message. */
bool error_set(struct error *err, const char *format, ...) PRINTF(2, 3);
bool error_usage(struct error *err, const char *format, ...) PRINTF(2, 3);
/* Adds ": " and the text of errno. */
bool error_errno(struct error *err, const char *format, ...) PRINTF(2, 3);

/* Prints the message to stderr, and returns the exit status that goes with it. */
int error_print(const struct error *err);
/* Prints "sampletop: " and a line to stderr. Not for use while the screen is open. */
void error_warn(const char *format, ...) PRINTF(1, 2);
/* For a failure that leaves nothing to go on with: closes any screen, prints that line, exits 1. */
_Noreturn void error_exit(const char *format, ...) PRINTF(1, 2);

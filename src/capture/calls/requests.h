// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The names that a user asks to have timed, with --calls or a key: looks each up, starts or stops
 * its function, and tells of those that are never found.
 */
#pragma once

#include "capture/calls/timing.h"

/* Adds the functions of --calls. Fails if one cannot be timed, now or later. */
bool timing_add(struct timing *timing, const char *list, struct error *err);
/* Places the probes of those. A launched command has not yet called exec. */
bool timing_start(struct timing *timing, struct error *err);
/* Starts or stops one function. A notice tells how that went. */
void timing_toggle(struct timing *timing, const char *name);
/* Tells of the functions that have not been found yet. */
void timing_tell_of_missing(struct timing *timing);
/* Removes all probes, and tells of the functions that were never found. */
void timing_finish(struct timing *timing);

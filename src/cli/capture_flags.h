/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flags of the commands that capture. Both sets take a struct session_options. */
#pragma once

#include "cli/command.h"
#include "pipeline/session.h"

extern const struct flag_set target_flags, capture_flags;

/* After args_parse(): takes its words as the COMMAND, checks the whole, and fills in defaults. */
bool capture_flags_finish(struct session_options *options, const struct args *args,
			  struct error *err);
/* Adds to `events` or `counted` of the options, which capture_flags_deinit() frees. */
void capture_flags_append(const char **list, const char *events);
void capture_flags_deinit(struct session_options *options);

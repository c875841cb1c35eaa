// SPDX-License-Identifier: GPL-2.0-or-later
/* The source that times calls of native functions. It costs little until one is asked for. */
#pragma once

#include "capture/source.h"

/* The drain thread makes all its calls. Fails for a name in --calls that can never be timed. */
struct source *calls_source_open(const struct source_setup *setup, struct error *err);
/*
 * Starts timing a function, named as for --calls, or stops if it is being timed. Safe in any thread
 * until the source is destroyed, and does not wait: a notice and TABLE_PROBE rows give the outcome.
 */
void calls_source_toggle(struct source *source, const char *function);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a perf.data as chunks, in the same steps as a recording's reader. */
#pragma once

#include "base/input.h"
#include "pipeline/session.h"

struct import;

/* The input is at its start. It and the options' strings outlive the import. */
struct import *import_create(struct input *input, const struct replay_options *options,
			     struct error *err);
void import_destroy(struct import *import);
/* On INPUT_READY, `*chunk` is the caller's, or is NULL after a step that gave none. */
enum input_status import_next(struct import *import, struct chunk **chunk, struct error *err);

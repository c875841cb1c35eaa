/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Page faults, as the event `alloc`, for a target that cannot load the library. */
#pragma once

#include "capture/source.h"

/* Why the library cannot be used, as a clause; or NULL if it can. */
const char *faults_reason(const struct target *target);
struct source *faults_source_open(const struct source_setup *setup, const char *reason);

// SPDX-License-Identifier: GPL-2.0-or-later
/* For tests: cpu_source_open() on another machine's /sys and /proc/stat. */
#pragma once

#include "capture/source.h"

struct source *cpu_source_open_at(const struct source_setup *setup, const char *sysfs,
				  const char *stat_path, struct error *err);

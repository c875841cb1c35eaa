/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of a cgroup or of the machine: use, limit, pressure and OOM kills. */
#pragma once

#include "profile/rows.h"

/*
 * Reads the cgroup in that folder; or the machine, if the folder is NULL or has no memory
 * controller. `proc` is where /proc is. Stall times and kills are totals, not a span's.
 */
struct system_memory_row system_memory_read(const char *proc, const char *cgroup);

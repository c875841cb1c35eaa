// SPDX-License-Identifier: GPL-2.0-or-later
/* Searches /proc for processes. The profiler and the command that it holds are never found. */
#pragma once

#include "base/proc.h"

/* Adds the living processes with this name or program file; if there are none, in any case. */
void find_by_name(const char *name, struct pid_list *found);
/* Adds the children of these processes, their children, and so on, but none of them. */
void find_descendants(const struct pid_list *ancestors, struct pid_list *found);

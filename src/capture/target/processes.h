// SPDX-License-Identifier: GPL-2.0-or-later
/* The processes that a target has now. */
#pragma once

#include "base/proc.h"
#include "capture/target/target.h"

/* Adds them to the list; of chosen processes, not their descendants. */
void target_list_processes(const struct target *target, struct pid_list *pids);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the cgroup that a user names. */
#pragma once
#include "base/error.h"

/*
 * Opens its folder, given as a whole path or as /proc/PID/cgroup shows it; -1 on failure. `*name`
 * gets the second form, which the caller frees.
 */
int cgroup_open(const char *path, char **name, struct error *err);
/* Whether the process is in the cgroup of that name, or in one below it. */
bool cgroup_holds(const char *name, pid_t pid);

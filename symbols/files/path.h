// SPDX-License-Identifier: GPL-2.0-or-later
/* Opening paths that a profiled process chose: regular files only, and never blocking. */
#pragma once

#include "base/macros.h"

/* These return a descriptor for reading, or -1 with errno. */
int path_open(const char *format, ...) PRINTF(1, 2);
/* Neither links nor ".." lead out of the folder `root`, which is -1 for our own root. */
int path_open_inside(int root, const char *path);
/* The same, and the file itself may not be a symbolic link. */
int path_open_no_link(int root, const char *path);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening paths that a profiled process chose: regular files only, and never blocking. */
#pragma once

#include "base/macros.h"

/* These return a descriptor for reading, or -1 with errno. */
int path_open(const char *format, ...) PRINTF(1, 2);
/* Neither links nor ".." lead out of the folder `root`. */
int path_open_inside(int root, const char *path);
/* The root folder of a live process, for path_open_inside(). */
int path_open_root(uint32_t pid);
/* Whether that folder is our own root, with the same mounts. */
bool path_is_our_root(int root);

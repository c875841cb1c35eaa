/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A module's file, for any thread that holds the module. The caller closes what it gets. */
#pragma once

#include "symbols/symbols.h"

/*
 * A descriptor for the very file that ran (for the vDSO, a copy), or -1 if it is gone, has changed
 * or never was a file. Its position is shared: use pread(), as ELF_C_READ does, and never mmap().
 */
int module_file_open(struct module *module);
/*
 * Opens a regular file by its absolute path as the module's process sees it, without leaving that
 * process's root. -1 also where that root is ours, or out of reach: try path_open() then.
 */
int module_file_open_beside(struct module *module, const char *path);

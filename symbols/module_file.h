/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A module's file, for any thread that holds the module. */
#pragma once

#include "symbols/symbols.h"

/*
 * A descriptor for the very file that ran (for the vDSO, a copy), or -1 if it is gone, has changed
 * or never was a file. Its position is shared: use pread(), as ELF_C_READ does, and never mmap().
 * The caller closes it.
 */
int module_file_open(struct module *module);
/* The root folder of its process, for path_open_inside(); -1 for ours. It stays the module's. */
int module_file_root(struct module *module);

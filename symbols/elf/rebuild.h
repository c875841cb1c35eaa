/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes an ordinary 64-bit ELF file, in memory, from only what the loader uses: the program headers
 * and the dynamic segment. It has the code, the unwind information and the exported names.
 */
#pragma once

#include "symbols/files/locate.h"

/* These return a descriptor, or -1. This one is for a file whose sections are missing or wrong. */
int rebuild_from_file(int fd);
/* For a file that is gone, from the memory of the process that mapped it. */
int rebuild_from_process(const struct mapped_file *mapped);

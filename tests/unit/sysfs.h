// SPDX-License-Identifier: GPL-2.0-or-later
/* Made-up sysfs trees, in folders that go when the test ends. */
#pragma once

#include "base/macros.h"

/* An empty tree. Give the variable CLEANUP(sysfs_remove). */
char *sysfs_create(void);
void sysfs_remove(char **root);
/* Writes "PATH=TEXT" as a file that ends in a newline. */
void sysfs_put(const char *root, const char *format, ...) PRINTF(2, 3);

/* Two P-cores with two threads each (0-3), and four E-cores (4-7), of which 6 is offline. */
char *sysfs_create_hybrid(void);
/* Two sockets of 64 cores with two threads each, and twelve memory controllers. */
char *sysfs_create_server(void);

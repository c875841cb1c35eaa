// SPDX-License-Identifier: GPL-2.0-or-later
/* Fits the name of a function or a file into a narrow column. */
#pragma once

/*
 * The name in at most `width` characters, with "…" for what is left out. The function's own name
 * goes last, after: the folders of a script's path, parameters, template arguments, the return
 * type, the script's file, and the outer namespaces or folders. A closing " [other.c]", which tells
 * two functions apart, stays while there is room to read both. The caller frees it.
 */
char *name_shorten(const char *name, int width);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a function is declared, which tells it from others of its name. Recordings store this. */
#pragma once

#include "base/macros.h"

/* As the column, with no file or line: the linker allows a module only one such of each name. */
#define DECLARED_GLOBAL UINT32_MAX

/*
 * Parts that are unknown or not needed are 0 or NULL. Without a line, the column numbers the local
 * symbols that have one name and file, from 1.
 */
struct declaration {
	const char *file;
	uint32_t line, column;
};

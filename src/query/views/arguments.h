/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shortens long command lines to what differs between processes of one name, such as compilers. */
#pragma once

#include "base/map.h"

/* Starts as `{ 0 }`. */
struct argument_counts {
	struct map processes; /* by name */
	struct map words;     /* by name and word: how many of those processes have it */
};

void argument_counts_deinit(struct argument_counts *counts);
void argument_counts_add(struct argument_counts *counts, const char *name, const char *arguments);
/*
 * After all have been added: "parse.c ... -o parse.o", with a source file first. NULL if the
 * command line is short, or has nothing of its own. The caller frees it.
 */
char *arguments_shorten(const struct argument_counts *counts, const char *name,
			const char *arguments);

// SPDX-License-Identifier: GPL-2.0-or-later
/* The lines of /proc/kallsyms and System.map: ADDRESS TYPE NAME [MODULE]. */
#pragma once

#include <stdio.h>

#include "symbols/elf/symtab.h"

struct kallsyms_line {
	uint64_t address;
	const char *name;
	const char *module; /* in its brackets, or "" */
	bool is_code;
	enum symtab_rank rank;
};

/* Splits the text in place. False if it is no such line, or its address is hidden. */
bool kallsyms_parse(char *text, struct kallsyms_line *line);
/* Adds a function, which reaches to the next one but for at most `most` bytes. */
void kallsyms_add(struct symtab *table, const struct kallsyms_line *line, uint64_t most);

#define KERNEL_FUNCTION_MAX (64 * KIB)

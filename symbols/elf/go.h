// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "symbols/arch/arch.h"
#include "symbols/elf/image.h"
#include "symbols/elf/symtab.h"

struct go_table;

/* Adds the functions' names. NULL unless the file has a table of Go 1.18 or later. */
struct go_table *go_table_read(Elf *elf, struct symtab *names);
/* These take a NULL table too. */
void go_table_destroy(struct go_table *table);
bool go_table_find_rule(const struct go_table *table, const struct architecture *arch,
			uint64_t address, struct rule *rule);

// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "symbols/arch/arch.h"
#include "symbols/elf/image.h"
#include "symbols/elf/symtab.h"

enum go_flag {
	GO_OUTERMOST = 1,
	GO_WRITES_SP = 2, /* it may switch between a goroutine's stack and the system stack */
};

struct go_function {
	uint64_t start;
	uint32_t size;
	uint32_t name;				/* for go_table_name() */
	uint32_t depths, files, lines, inlined; /* for go_table_value() */
	uint32_t unit;				/* where its files start in `units` */
	uint32_t inline_tree;			/* from `function_data`; or UINT32_MAX */
	uint8_t flags;				/* enum go_flag */
};

/* It does not change once it is read. */
struct go_table {
	VEC(struct go_function) functions;
	uint8_t *bytes;
	struct cursor names, units, files, values; /* in `bytes` */
	uint64_t function_data;			   /* a link-time address, or 0 */
	uint8_t quantum;			   /* the unit of distances in code */
	bool is_1_20;				   /* it has the layout of Go 1.20 and later */
};

/* Adds the functions' names. NULL unless the file has a table of Go 1.18 or later. */
struct go_table *go_table_read(Elf *elf, struct symtab *names);
/* These take a NULL table too. */
void go_table_destroy(struct go_table *table);
const struct go_function *go_table_find(const struct go_table *table, uint64_t address);
bool go_table_find_rule(const struct go_table *table, const struct architecture *arch,
			uint64_t address, struct rule *rule);

/* The rule by the size of the frame alone, which is wrong once a function has switched stacks. */
struct rule go_table_depth_rule(const struct go_table *table, const struct architecture *arch,
				const struct go_function *function, uint64_t address);
/* What one of the function's tables holds for an address, or -1. */
int64_t go_table_value(const struct go_table *table, const struct go_function *function,
		       uint32_t offset, uint64_t address);
/* These give "" for what is not there. */
const char *go_table_name(const struct go_table *table, uint32_t offset);
const char *go_table_file(const struct go_table *table, const struct go_function *function,
			  int64_t index);

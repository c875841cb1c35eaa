/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables that the threads of a Firefox profile share: strings, functions, frames and stacks. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "query/scan/scan.h"

/* The kinds of site, and then those of markers. */
enum {
	FIREFOX_RUNTIME = SITE_GUEST + 1,
	FIREFOX_WAIT,
	FIREFOX_CALL,
	FIREFOX_CATEGORIES
};

/* Starts as `{ 0 }`. A buffer holds the items of a JSON array. */
struct firefox_tables {
	struct map string_ids, resource_ids, source_ids, function_ids, frame_ids, stack_ids;
	struct buffer strings;
	struct buffer resource_names, source_names;
	struct buffer function_names, function_is_script, function_resources, function_sources;
	struct buffer frame_functions, frame_lines, frame_categories;
	struct buffer stack_frames, stack_prefixes;
	VEC(uint32_t) stack_of_path; /* plus 2, so that 1 is the empty stack */
};

void firefox_tables_deinit(struct firefox_tables *tables);
uint32_t firefox_string(struct firefox_tables *tables, const char *text);
/* The stack for a path of the scan. Empty `stack_of_path` whenever paths are numbered anew. */
uint32_t firefox_stack(struct firefox_tables *tables, struct scan *scan, uint32_t path);
/* The members "categories" and "shared". */
void firefox_write_categories(FILE *out);
void firefox_write_shared(FILE *out, struct firefox_tables *tables);

/* Adds an item to an array. */
#define column_add(column, format, ...) \
	buffer_printf(column, "%s" format, (column)->count ? "," : "", ##__VA_ARGS__)
/* Write a member and a comma: an array, or one with `count` times the same item. */
void column_write(FILE *out, const char *name, struct buffer *column);
void column_write_same(FILE *out, const char *name, const char *item, size_t count);

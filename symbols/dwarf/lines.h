/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The line table of one unit. Starts as `{ 0 }`. */
#pragma once

#include "base/buffer.h"
#include "symbols/dwarf/ranges.h"

struct dw_line {
	uint32_t offset; /* from the start of its sequence */
	uint32_t file, line;
};

/* Rows over one stretch of code, by address. */
struct dw_sequence {
	uint64_t start;
	uint32_t first, count;
	uint32_t opening_line; /* that of its first row, which a later row may have replaced */
};

struct dw_file {
	uint32_t folder, name; /* offsets into `text` */
	char *path;	       /* joined when first asked for */
};

struct dw_lines {
	VEC(struct dw_line) rows;
	VEC(struct dw_sequence) sequences;
	struct dw_ranges ranges; /* their owners are sequences, from 1 */
	VEC(struct dw_file) files;
	struct buffer text;
};

void dw_lines_load(struct dw_lines *lines, const struct dw_unit *unit, const struct dw_die *root);
/* The same without the rows. */
void dw_lines_load_files(struct dw_lines *lines, const struct dw_unit *unit,
			 const struct dw_die *root);
void dw_lines_deinit(struct dw_lines *lines);
/*
 * The row that covers the address, or NULL. Where the linker has folded several functions into one,
 * it is from the function that starts soonest after `first_line`.
 */
const struct dw_line *dw_lines_find(const struct dw_lines *lines, uint64_t address,
				    uint32_t first_line);
/* Whether several functions have their code at the address. */
bool dw_lines_are_folded(const struct dw_lines *lines, uint64_t address);
/* The path of the file with that number, or "". */
const char *dw_lines_path(struct dw_lines *lines, uint32_t file);

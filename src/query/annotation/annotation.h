// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One function as rows of source and instructions, each with its samples. The figures come from
 * the profile alone. The module's file, where it is still the one that ran, adds the lines of
 * instructions that have no samples and the names of functions that have none.
 */
#pragma once

#include "query/query.h"
#include "base/arena.h"
#include "query/annotation/source_map.h"

enum annotation_mode {
	ANNOTATION_BOTH,
	ANNOTATION_SOURCE,
	ANNOTATION_ASSEMBLY,
	ANNOTATION_MODES
};

/* Starts as `{ 0 }`. */
struct annotation_style {
	enum annotation_mode mode;
	bool intel;
	const struct source_map *sources; /* or NULL */
	const char *recording;		  /* the file that the profile was read from, or NULL */
};

/* Under recursion a sample counts once, at the function's innermost frame. */
struct figures {
	uint64_t samples, self; /* taken here: their number and weight */
	uint64_t calls;		/* the weight of those taken in what is called from here */
};

enum annotation_row_kind {
	ANNOTATION_HEADING, /* another piece of code, or another file, starts */
	ANNOTATION_GAP,	    /* something is left out */
	ANNOTATION_LINE,
	ANNOTATION_INSTRUCTION
};

/* The sides of a gutter's cell that an arrow leaves by. */
enum arrow_side {
	ARROW_UP = 1 << 0,
	ARROW_DOWN = 1 << 1,
	ARROW_LEFT = 1 << 2,
	ARROW_RIGHT = 1 << 3
};

enum {
	ARROW_COLUMNS = 5,
	ARROWS_TEXT_SIZE = 3 * (ARROW_COLUMNS + 1) + 1
};

/* What Enter leads to. */
struct callee {
	const char *function, *module; /* NULL if there is none */
	uint64_t address;	       /* 0 unless it is in this module, and known */
};

/* Its strings are not yet printable, and are "" where they do not apply. */
struct annotation_row {
	uint64_t id; /* the same after an update */
	enum annotation_row_kind kind;
	struct figures figures;
	const char *text;
	const char *remark;  /* where a branch leads, or why only bytes are shown */
	const char *inlined; /* the function, if the row is of a call inlined into this one */
	const char *file;
	uint32_t line;
	uint64_t address; /* of an instruction, or of the first under a line; or 0 */

	size_t jump; /* 1 + the index of the row that it jumps to, or 0 */
	struct callee callee;
	uint8_t arrows[ARROW_COLUMNS]; /* enum arrow_side; the first column is next to the text */
	bool is_jump_target;	       /* of an arrow that is drawn */
};

/* The rows and notes last until the next update that succeeds. */
struct annotation {
	const char *function, *module;
	struct figures figures;
	uint64_t whole; /* the weight of the selection */
	bool weighs_bytes;
	VEC(struct annotation_row) rows;
	VEC(const char *) warnings; /* of stale source: to be read before the rows */
	VEC(const char *) notes;    /* on what is missing */
	size_t arrow_columns;	    /* in use */
	int address_digits;
	enum annotation_mode mode; /* of the rows: assembly, where no line is known */

	struct listing *listing;
	struct map sources;
	struct arena text;
};

struct annotation *annotation_create(const char *function, const char *module);
/* The annotation of a row's callee, which need not have any samples. */
struct annotation *annotation_follow(const struct annotation *from, const struct callee *callee);
void annotation_destroy(struct annotation *annotation);
/* False if the query was cancelled. */
bool annotation_update(struct annotation *annotation, const struct query *query,
		       const struct annotation_style *style);

/*
 * Among the lines in source mode, and otherwise the instructions: the index of the hottest row
 * that is cooler than the row at `after`, or equal and later. SIZE_MAX is none, in both.
 */
size_t annotation_next_hottest(const struct annotation *annotation, size_t after);
/* The gutter beside a row: `arrow_columns` + 1 columns. */
void annotation_draw_arrows(const struct annotation *annotation, size_t index, bool unicode,
			    char text[ARROWS_TEXT_SIZE]);
/* "Source and assembly" */
const char *annotation_mode_title(enum annotation_mode mode);

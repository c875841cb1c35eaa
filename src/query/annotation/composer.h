// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a listing into an annotation's rows. */
#pragma once

#include "query/annotation/listing.h"
#include "query/annotation/source_file.h"

/* An instruction that is shown, with its samples. */
struct entry {
	const struct body *body;
	struct operation operation;
	struct figures figures;
	/* The innermost place that is not hidden, and the function's own among its callers. */
	const struct place *place, *own;
	struct callee callee;
	const char *remark;
	bool follows_gap;
};

/* A source file that the rows show. */
struct source_use {
	const char *name;
	const struct source_file *source;
	bool origins[LINE_ORIGINS]; /* of the lines that were asked for */
};

struct composer {
	struct annotation *annotation;
	const struct query *query;
	const struct annotation_style *style;
	VEC(struct entry) entries;
	VEC(struct source_use) files;
};

/* Text that lasts as long as the rows. */
const char *composer_printf(struct composer *composer, const char *format, ...) PRINTF(2, 3);
void composer_deinit(struct composer *composer);
/* With empty strings. It moves when the next one is added. */
struct annotation_row *composer_add_row(struct composer *composer, enum annotation_row_kind kind,
					uint64_t id);
/* A row for a line of a file. `place` may be NULL. */
struct annotation_row *composer_add_line(struct composer *composer, uint64_t id,
					 const struct place *place);

/* entries.c: merges the listing's operations and spots. */
void composer_gather(struct composer *composer);
/* by_address.c and by_line.c: the rows with instructions, and those of source alone. */
void composer_by_address(struct composer *composer, bool with_lines);
void composer_by_line(struct composer *composer);
/* source_notes.c: the text of a line, or ""; and afterwards, what is wrong with those files. */
const char *composer_source_line(struct composer *composer, const char *file, uint32_t number);
bool composer_has_line(struct composer *composer, const char *file, uint32_t number);
void composer_add_source_notes(struct composer *composer);
/* arrows.c */
void composer_arrows(struct annotation *annotation);

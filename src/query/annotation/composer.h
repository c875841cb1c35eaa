// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns a listing into an annotation's rows. */
#pragma once

#include "query/annotation/listing.h"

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

/* What may be wrong with a source file. */
enum doubt {
	DOUBT_NONE,
	DOUBT_NEWER_THAN_BINARY,
	DOUBT_NEWER_THAN_RUN,
	DOUBT_UNREADABLE,
	DOUBTS
};

struct composer {
	struct annotation *annotation;
	const struct query *query;
	const struct annotation_style *style;
	VEC(struct entry) entries;
	struct map seen; /* the files that the rows show */
	VEC(const struct source_file *) doubted[DOUBTS];
};

/* Text that lasts as long as the rows. */
const char *composer_printf(struct composer *composer, const char *format, ...) PRINTF(2, 3);
/* Adds the notes on source files, and frees the rest. */
void composer_finish(struct composer *composer);
/* Opened once for the annotation. */
const struct source_file *composer_source(struct composer *composer, const char *file);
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
/* arrows.c */
void composer_arrows(struct annotation *annotation);

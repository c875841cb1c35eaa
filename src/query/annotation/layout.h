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

struct layout {
	struct annotation *annotation;
	const struct query *query;
	const struct annotation_style *style;
	VEC(struct entry) entries;
	struct map noted; /* the sources that have had their note */
};

/* Text that lasts as long as the rows. */
const char *layout_printf(struct layout *layout, const char *format, ...) PRINTF(2, 3);
/* Opens it once, and notes what is wrong with it. */
const struct source_file *layout_source(struct layout *layout, const char *file);
/* With empty strings. It moves when the next one is added. */
struct annotation_row *layout_add_row(struct layout *layout, enum annotation_row_kind kind,
				      uint64_t id);
/* A row for a line of a file. `place` may be NULL. */
struct annotation_row *layout_add_line(struct layout *layout, uint64_t id,
				       const struct place *place);

/* entries.c: merges the listing's operations and spots. */
void layout_gather(struct layout *layout);
/* by_address.c and by_line.c: the rows with instructions, and those of source alone. */
void layout_by_address(struct layout *layout, bool with_lines);
void layout_by_line(struct layout *layout);
/* arrows.c */
void layout_arrows(struct annotation *annotation);

// SPDX-License-Identifier: GPL-2.0-or-later
/* One function in two recordings, side by side, as text. */
#pragma once

#include <stdio.h>

#include "query/annotation/annotation.h"

struct annotated_run {
	struct annotation *annotation;
	const struct query *query;
	struct annotation_style style; /* its `recording` is the title */
};

/* Long rows are cut so that both sides fit into `columns`. */
void report_write_annotation_diff(FILE *out, struct annotated_run *before,
				  struct annotated_run *after, int columns);

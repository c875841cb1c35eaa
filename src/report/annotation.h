// SPDX-License-Identifier: GPL-2.0-or-later
/* An annotation as text. */
#pragma once

#include <stdio.h>

#include "query/annotation/annotation.h"

/* Warnings of stale source, the function's figures, its hottest lines, its rows, and the notes. */
void report_write_annotation(FILE *out, struct annotation *annotation, const struct query *query,
			     const struct annotation_style *style);

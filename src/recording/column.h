/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One field of many rows, as variable-length numbers. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/schema.h"

/* Rows of one table, side by side in memory. */
struct row_span {
	char *at;
	size_t count, row_size;
	uint64_t first; /* the first row's index, in a TABLE_NUMBERED */
};

/* Adds the column in whichever coding is shortest. */
void column_encode(struct buffer *out, const struct row_span *rows, const struct field *field);
/* Fills in the field of rows that start as zeros. False if the column is malformed or a value does
 * not fit. */
bool column_decode(struct cursor *in, const struct row_span *rows, const struct field *field);

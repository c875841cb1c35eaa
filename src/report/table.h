/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sheet as aligned text, CSV or JSON. A `limit` of 0 prints every row. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "query/sheet.h"

/* With its notes; or why it is empty. */
void table_write_text(FILE *out, const struct sheet *sheet, size_t limit);
/* A sheet with rows below others gets a column `depth`. */
void table_write_csv(FILE *out, const struct sheet *sheet, size_t limit, bool header);
/* A new array with an object for each row. Unset cells are null. */
json_t *table_to_json(const struct sheet *sheet, size_t limit);
/* A new JSON string of the printable form of any text. */
json_t *table_json_text(const char *text);
/* The same as JSON text, with its quotes. The caller frees it. */
char *table_json_quote(const char *text);
json_t *table_json_count(uint64_t count);
/* Prints the value and a newline, and releases it. */
void table_write_json(FILE *out, json_t *value, bool one_line);
/* The same for an object with members, and then `rows`, of which only one is in memory at a time.
 */
void table_write_json_rows(FILE *out, json_t *head, const struct sheet *sheet, size_t limit);

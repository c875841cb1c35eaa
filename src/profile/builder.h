/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the chunks of one segment, and gives each distinct definition one id. */
#pragma once

#include "base/map.h"
#include "profile/chunk.h"

struct builder {
	struct chunk *chunk;  /* the rows since the last builder_take() */
	size_t sizes[TABLES]; /* of the segment's tables, with those rows */
	struct map texts, functions, locations, stacks;
};

void builder_init(struct builder *builder, uint32_t segment, uint64_t start);
void builder_deinit(struct builder *builder);

/* Longer text than NAME_MAX_BYTES is cut. NULL is "". */
text_id builder_text(struct builder *builder, const char *text);
uint32_t builder_function(struct builder *builder, const struct function_row *function);
uint32_t builder_location(struct builder *builder, const struct location_row *location);
/* The stack that is `parent` calling `frame`. The outermost parent is an enum stack_end. */
uint32_t builder_stack(struct builder *builder, uint32_t parent, uint32_t frame);
/* The same, for a caller that knows it to be new and keeps its own index. */
uint32_t builder_new_stack(struct builder *builder, uint32_t parent, uint32_t frame);
/* An id that no row of the keyed table has yet. */
uint32_t builder_new_id(struct builder *builder, enum table_id table);
/* Adds one row to any table. */
void builder_add(struct builder *builder, enum table_id table, const void *row);
void builder_code(struct builder *builder, uint32_t module, uint64_t start, const void *bytes,
		  size_t size);

/* How near the fullest table is to its limit, from 0 to 1. */
double builder_fullness(const struct builder *builder);
bool builder_has_rows(const struct builder *builder);
/* Hands over the rows so far, as a chunk that reaches to `end`. */
struct chunk *builder_take(struct builder *builder, uint64_t end);

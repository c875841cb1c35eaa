// SPDX-License-Identifier: GPL-2.0-or-later
/* Refuses recordings that would take too much memory or time. */
#include "recording/limits.h"

#include "recording/format.h"

/* For each row of a table, the length of its chain of parents or callers. */
struct depths {
	uint16_t *at;
	size_t count, capacity;
	size_t forgotten; /* rows before those in `at`, which all count as the deepest of them */
	unsigned deepest;
};

/* Later segments after which one gets few more rows, so that its depths are not worth keeping. */
enum {
	RECENT_SEGMENTS = 3
};

struct segment_depths {
	struct depths stacks, locations;
};

void limits_deinit(struct limits *limits)
{
	map_for_each(slot, &limits->segments) {
		struct segment_depths *segment = slot->pointer;

		vec_free(&segment->stacks);
		vec_free(&segment->locations);
		free(segment);
	}
	map_deinit(&limits->segments);
}

static void limits_forget(struct depths *depths)
{
	struct depths left = { .forgotten = depths->forgotten + depths->count,
			       .deepest = depths->deepest };

	vec_for_each(depth, depths)
		left.deepest = MAX(left.deepest, *depth);
	free(depths->at);
	*depths = left;
}

static unsigned limits_depth(const struct depths *depths, size_t row)
{
	if (row >= depths->forgotten)
		return depths->at[row - depths->forgotten];
	return row ? depths->deepest : 0;
}

/* `link` is the offset of the field that names the row before in the chain. */
static bool limits_check_chains(struct depths *depths, const struct chunk *chunk, enum table_id id,
				size_t link, unsigned limit)
{
	size_t first = chunk->first[id], count = chunk->rows.by_id[id].count;

	/* segment_add() refuses rows that come out of order. */
	if (!count || first < depths->forgotten)
		return true;
	vec_extend(depths, sub_or_zero(first + count - depths->forgotten, depths->count));
	for (size_t i = 0; i < count; i++) {
		uint32_t before = *(uint32_t *)((char *)tables_row(&chunk->rows, id, i) + link);
		unsigned depth = before < first + i ? limits_depth(depths, before) + 1 : 1;

		if (depth > limit)
			return false;
		depths->at[first + i - depths->forgotten] = (uint16_t)depth;
	}
	return true;
}

static bool limits_check_names(const struct chunk *chunk, struct error *err)
{
	for (size_t at = 0, length; at < chunk->rows.text.count; at += length + 1) {
		length = strnlen(chunk->rows.text.at + at, chunk->rows.text.count - at);
		if (length > NAME_MAX_BYTES)
			return error_set(err, "a name has %zu bytes; the limit is %d", length,
					 NAME_MAX_BYTES);
	}
	return true;
}

bool limits_check(struct limits *limits, const struct chunk *chunk, size_t size, uint64_t offset,
		  struct error *err)
{
	struct segment_depths *depths = map_get_pointer(&limits->segments, chunk->segment);

	limits->expanded += size;
	if (!format_may_expand(offset, limits->expanded))
		return error_set(err, "it expands past the limit of %d times its size",
				 FORMAT_EXPANSION_RATIO);
	if (!depths) {
		if (limits->segments.count == FORMAT_SEGMENT_LIMIT)
			return error_set(err, "it has more segments than the limit of %d",
					 FORMAT_SEGMENT_LIMIT);
		depths = mem_new(struct segment_depths);
		map_put_pointer(&limits->segments, chunk->segment, depths);

		struct segment_depths *old = map_get_pointer(
			&limits->segments, (uint64_t)chunk->segment - RECENT_SEGMENTS);

		if (old) {
			limits_forget(&old->stacks);
			limits_forget(&old->locations);
		}
	}
	if (!limits_check_chains(&depths->stacks, chunk, TABLE_STACK,
				 offsetof(struct stack_row, parent), FORMAT_STACK_LIMIT))
		return error_set(err, "a stack is deeper than the limit of %d frames",
				 FORMAT_STACK_LIMIT);
	if (!limits_check_chains(&depths->locations, chunk, TABLE_LOCATION,
				 offsetof(struct location_row, caller), FORMAT_INLINE_LIMIT))
		return error_set(err, "inlined calls nest deeper than the limit of %d",
				 FORMAT_INLINE_LIMIT);
	return limits_check_names(chunk, err);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds chunks to a profile, and evicts old segments. */
#include "profile/profile.h"

/* Bounds the memory that a small damaged or hostile file can claim. */
#define GAP_LIMIT (128 * MIB)

void profile_deinit(struct profile *profile)
{
	vec_for_each(segment, &profile->segments)
		segment_destroy(*segment);
	vec_free(&profile->segments);
}

size_t profile_size(const struct profile *profile)
{
	size_t size = 0;

	vec_for_each(segment, &profile->segments)
		size += segment_size(*segment);
	return size;
}

const struct segment *profile_description(const struct profile *profile)
{
	for (size_t i = profile->segments.count; i--;)
		if (profile->segments.at[i]->rows.run.count)
			return profile->segments.at[i];
	return NULL;
}

static void profile_evict(struct profile *profile)
{
	size_t size = profile->memory_budget ? profile_size(profile) : 0;

	while (profile->segments.count > 1) {
		struct segment *oldest = profile->segments.at[0];
		bool too_old =
			profile->time_budget && profile->end - oldest->end >= profile->time_budget;

		if (size <= profile->memory_budget && !too_old)
			break;
		size = sub_or_zero(size, segment_size(oldest));
		profile->evicted_below = oldest->number + 1;
		segment_destroy(oldest);
		vec_remove(&profile->segments, 0, 1);
	}
}

/* A segment that has a successor grows little, so it can give back its spare room. */
static void profile_trim(struct segment *segment)
{
	for (enum table_id id = 0; id < TABLES; id++) {
		struct table *table = &segment->rows.by_id[id];

		if (table->capacity > table->count) {
			table->at = mem_resize(table->at, table->count, schemas[id].row_size);
			table->capacity = table->count;
		}
	}
}

static void profile_insert(struct profile *profile, size_t index, struct segment *segment)
{
	vec_push(&profile->segments, segment);
	memmove(&profile->segments.at[index + 1], &profile->segments.at[index],
		(profile->segments.count - 1 - index) * sizeof(segment));
	profile->segments.at[index] = segment;
	if (index)
		profile_trim(profile->segments.at[index - 1]);
}

bool profile_add(struct profile *profile, const struct chunk *chunk, struct error *err)
{
	size_t index = profile->segments.count, allowance = GAP_LIMIT - profile->gap_bytes;

	if (chunk->segment < profile->evicted_below)
		return true;
	while (index && profile->segments.at[index - 1]->number > chunk->segment)
		index--;

	bool is_new = !index || profile->segments.at[index - 1]->number != chunk->segment;
	struct segment *segment =
		is_new ? segment_create(chunk->segment) : profile->segments.at[index - 1];

	if (!segment_add(segment, chunk, &allowance, err)) {
		if (is_new)
			segment_destroy(segment);
		return false;
	}
	if (is_new)
		profile_insert(profile, index, segment);
	profile->gap_bytes = GAP_LIMIT - allowance;
	profile->end = MAX(profile->end, segment->end);
	profile->revision++;
	profile_evict(profile);
	profile->start = profile->segments.at[0]->start;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Chooses the segments to swap out. */
#include "query/scan/budget.h"

#include "base/text.h"
#include "query/scan/cache.h"
#include "recording/swap.h"

/* Parts of the target. The rest is for what queries work out, which is larger than the rows. */
enum {
	WHOLE_PARTS = 3,   /* a profile within this stays in memory */
	SWAPPED_PARTS = 8, /* once one has not fitted, it is read back for each query anyway */
	CHECK_PARTS = 64,  /* it is measured each time that it has grown by this */
};

static bool budget_swap_oldest(struct budget *budget, struct profile *profile, size_t size)
{
	if (!budget->swap && !(budget->swap = swap_create(&budget->why_not)))
		return false;
	/* The newest segment still grows. */
	for (size_t i = 0; i + 1 < profile->segments.count; i++) {
		struct segment *segment = profile->segments.at[i];

		if (segment->swapped.file)
			continue;
		if (size <= profile->memory_target / SWAPPED_PARTS)
			break;
		size = sub_or_zero(size, segment_size(segment));
		cache_of(segment);
		if (!swap_out(budget->swap, segment, &budget->why_not))
			return false;
		cache_shed(segment);
	}
	return true;
}

/* Of the segments that can still be swapped out, and the newest. */
static size_t budget_movable(const struct profile *profile)
{
	size_t size = 0;

	vec_for_each(segment, &profile->segments)
		size += (*segment)->swapped.file ? 0 : segment_size(*segment);
	return size;
}

static bool budget_check(struct budget *budget, struct profile *profile, struct error *err)
{
	size_t size = budget_movable(profile);

	if (!budget->cannot_swap &&
	    size > profile->memory_target / (budget->swap ? SWAPPED_PARTS : WHOLE_PARTS))
		budget->cannot_swap = !budget_swap_oldest(budget, profile, size);
	if (!profile->memory_limit || profile_size(profile) <= profile->memory_limit)
		return true;
	error_set(err, "its first %s need more than the %s of memory allowed",
		  text_duration(profile->end - profile->start).text,
		  text_size(profile->memory_limit).text);
	if (budget->cannot_swap)
		error_set(err, "%s, and sampletop %s", err->message, budget->why_not.message);
	return error_set(err, "%s; choose a part with --time FROM,TO, or raise --memory",
			 err->message);
}

bool budget_add(struct budget *budget, struct profile *profile, const struct chunk *chunk,
		struct error *err)
{
	/* Better names can come for a segment that is over. */
	for (size_t i = profile->segments.count;
	     i-- && profile->segments.at[i]->number >= chunk->segment;)
		if (profile->segments.at[i]->number == chunk->segment)
			swap_in(profile->segments.at[i]);
	if (!profile_add(profile, chunk, err))
		return false;
	budget->unchecked += tables_size(&chunk->rows);
	if (!profile->memory_target || budget->unchecked < profile->memory_target / CHECK_PARTS)
		return true;
	budget->unchecked = 0;
	return budget_check(budget, profile, err);
}

void budget_deinit(struct budget *budget)
{
	swap_destroy(budget->swap);
}

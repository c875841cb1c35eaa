// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/scan/level_sum.h"

/* One without the run's description, such as a note of damage, has not restated the level either.
 */
const struct segment *level_segment(const struct profile *profile, uint64_t to)
{
	for (size_t i = profile->segments.count; i--;)
		if ((!to || profile->segments.at[i]->start < to) &&
		    profile->segments.at[i]->rows.run.count)
			return profile->segments.at[i];
	return NULL;
}

/* Sums wrap, so one that lost its allocation is negative. */
static void level_sum_drop_empty(struct level_sum *sum)
{
	size_t kept = 0;

	for (size_t i = 0; i < sum->rows.count; i++) {
		if ((int64_t)sum->rows.at[i].weight <= 0)
			continue;
		sum->rows.at[kept] = sum->rows.at[i];
		sum->counts.at[kept++] = (uint32_t)MAX((int32_t)sum->counts.at[i], 1);
	}
	sum->rows.count = sum->counts.count = kept;
}

void level_sum_build(struct level_sum *sum, const struct segment *segment, uint32_t event,
		     uint64_t to)
{
	CLEANUP(map_deinit) struct map places = { 0 };

	sum->rows.count = sum->counts.count = 0;
	vec_for_each(row, &segment->rows.samples) {
		if (row->event != event ||
		    (to && row->time >= to && !(row->flags & SAMPLE_CONTINUED)))
			continue;

		uint64_t key = map_mix(segment->rows.threads.at[row->thread].serial, row->stack);
		size_t place = map_get(&places, key);
		bool lowers = row->flags & SAMPLE_FREED;

		if (!place) {
			vec_push(&sum->rows,
				 (struct sample_row){ .time = to ? MIN(to - 1, segment->end)
								 : segment->end,
						      .stack = row->stack,
						      .thread = row->thread,
						      .cpu = CPU_NONE,
						      .event = row->event,
						      .mode = row->mode });
			vec_push(&sum->counts, 0);
			map_put(&places, key, place = sum->rows.count);
		}
		sum->rows.at[place - 1].weight += lowers ? -row->weight : row->weight;
		sum->counts.at[place - 1] += lowers ? UINT32_MAX : 1;
	}
	level_sum_drop_empty(sum);
}

void level_sum_deinit(struct level_sum *sum)
{
	vec_free(&sum->rows);
	vec_free(&sum->counts);
}

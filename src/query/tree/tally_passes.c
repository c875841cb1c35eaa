// SPDX-License-Identifier: GPL-2.0-or-later
/* A tally's passes after the one over samples: whole waits and calls, and a level's trend. */
#include "query/tree/self_time.h"
#include "query/tree/tally_state.h"

bool tally_scan_levels(struct tally *tally, unsigned flags, struct steps steps)
{
	struct filter filter = *tally->query->filter;
	struct query query = *tally->query;
	struct scan scan;
	bool finished = true;

	query.filter = &filter;
	for (size_t step = 0; finished && step < steps.count; step++) {
		filter.to = step + 1 < steps.count ? MAX(steps_edge(&steps, step + 1), 1)
						   : tally->query->filter->to;
		scan_init(tally->scan = &scan, &query, flags);
		if (scan_trim_paths(&scan))
			tally_forget_paths(tally);
		while (scan_next_segment(&scan)) {
			tally_see_paths(tally);
			for (const struct sample_row *sample;
			     (sample = scan_next(&scan)) && tally_make_room(tally);) {
				uint32_t label = tally_place_sample(tally, sample).label;

				tally->tree->labels.at[label].trend[step] += scan.weight;
			}
		}
		tally->scan = NULL;
		finished = scan_finish(&scan);
	}
	return finished;
}

static void tally_add_interval(struct tally *tally, struct interval_scan *intervals,
			       const struct whole_interval *interval, uint64_t weight,
			       bool has_amount)
{
	struct tree *tree = tally->tree;
	struct group_member member = { interval->segment, &interval->slice, "[running]", 0 };

	if (keys_have(&tree->by, KEY_WAKER) && !interval->is_call) {
		member.waker = interval_scan_waker_name(intervals, interval);
		if (waker_is_task(&interval->waker))
			member.waker_id =
				interval_scan_site(intervals, interval->waker.site)->function_id;
	}

	struct placing place = tally_place(tally, &member, interval->path);
	uint64_t start = MAX(interval->start, tally->query->filter->from);

	if (has_amount)
		tally_add_amount(tally, place, interval->slice.wait,
				 interval->is_call ? 1 : MAX(interval->slices, 1), weight);
	if (has_amount && tally->trend.count)
		strip_spread(tree->labels.at[place.label].trend, TREND_STEPS, tally->trend.window,
			     (struct window){ start, start + interval->weight }, weight);
	if (!tree->has_latency || interval->is_untimed)
		return;
	if (place.label >= tally->durations.count)
		vec_extend(&tally->durations, tree->labels.count - tally->durations.count);

	struct label_durations *durations = &tally->durations.at[place.label];

	distribution_add(place.is_idle ? &durations->idle : &durations->active, interval->weight);
}

static void tally_set_latency(struct tally *tally)
{
	for (size_t i = 0; i < tally->durations.count; i++) {
		struct label_durations *both = &tally->durations.at[i];
		struct distribution *durations = both->active.count ? &both->active : &both->idle;

		if (!durations->count)
			continue;

		struct latency latency = { durations->count, distribution_percentile(durations, 50),
					   distribution_percentile(durations, 99),
					   cell_count(durations->greatest) };

		tally->tree->labels.at[i].latency =
			arena_copy(&tally->tree->arena, &latency, sizeof(latency));
	}
}

bool tally_scan_intervals(struct tally *tally, unsigned scan_flags, uint64_t whole)
{
	const struct profile *profile = tally->query->profile;
	uint64_t events = whole | (tally->tree->has_latency ? query_event_bits(tally->query) : 0);
	CLEANUP(self_times_deinit) struct self_times self_times = { 0 };
	struct interval_scan intervals;
	size_t trims = 0;

	if (!events)
		return true;
	interval_scan_init(
		&intervals, tally->query,
		(events & query_events_of_type(profile, &event_type_off_cpu) ? INTERVALS_WAITS
									     : 0) |
			(events & query_events_of_type(profile, &event_type_calls) ? INTERVALS_CALLS
										   : 0) |
			(keys_have(&tally->tree->by, KEY_WAKER) ? INTERVALS_WAKERS : 0) |
			(scan_flags & SCAN_LINES ? INTERVALS_LINES : 0));
	tally->scan = &intervals.scan;
	tally_forget_paths(tally);
	tally->label_of.count = 0;
	map_deinit(&tally->group_labels);
	for (const struct whole_interval *one;
	     (one = interval_scan_next(&intervals)) && tally_make_room(tally);) {
		if (trims != intervals.trims)
			tally_forget_paths(tally);
		trims = intervals.trims;
		tally_see_paths(tally);
		tally_add_interval(tally, &intervals, one,
				   one->is_call ? self_times_add(&self_times, one) : one->weight,
				   whole >> one->slice.event & 1);
	}
	tally->scan = NULL;
	tally_set_latency(tally);
	return interval_scan_finish(&intervals);
}

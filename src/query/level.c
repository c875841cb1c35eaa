// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/level.h"

#include "query/scan/scan.h"

struct level_walk {
	struct steps steps;
	uint64_t *levels; /* by step, or NULL */
	uint64_t peak, peak_time;
};

static void level_hold(struct level_walk *walk, uint64_t from, uint64_t to, int64_t level)
{
	from = MAX(from, walk->steps.window.from);
	to = MIN(to, walk->steps.window.to);
	if (from >= to || level <= 0)
		return;
	if ((uint64_t)level > walk->peak) {
		walk->peak = (uint64_t)level;
		walk->peak_time = from;
	}
	if (!walk->levels)
		return;

	size_t step = steps_seek(&walk->steps, from);

	for (size_t last = steps_seek(&walk->steps, to - 1); step <= last; step++)
		walk->levels[step] = MAX(walk->levels[step], (uint64_t)level);
}

static void level_walk_segment(struct level_walk *walk, struct scan *scan, uint64_t end)
{
	uint64_t since = scan->segment->start, level = 0;

	for (const struct sample_row *row; (row = scan_next(scan));) {
		if (!(row->flags & SAMPLE_CONTINUED) && row->time > since) {
			level_hold(walk, since, MIN(row->time, end), (int64_t)level);
			since = row->time;
		}
		level += row->flags & SAMPLE_FREED ? -row->weight : row->weight;
	}
	level_hold(walk, since, end, (int64_t)level);
}

static bool level_walk(struct level_walk *walk, const struct query *query)
{
	const struct profile *profile = query->profile;
	struct filter filter = *query->filter;
	struct query all = *query;
	struct scan scan;

	filter.from = filter.to = 0;
	all.filter = &filter;
	scan_init(&scan, &all, SCAN_LEVEL_CHANGES);
	for (size_t i = 0; i < profile->segments.count && !scan.cancelled; i++) {
		uint64_t end = i + 1 < profile->segments.count ? profile->segments.at[i + 1]->start
							       : profile->end + 1;

		scan_trim_paths(&scan);
		if (end > walk->steps.window.from &&
		    profile->segments.at[i]->start < walk->steps.window.to &&
		    scan_enter_segment(&scan, i))
			level_walk_segment(walk, &scan, end);
	}
	return scan_finish(&scan);
}

bool level_peak(const struct query *query, uint64_t *time, uint64_t *level)
{
	struct level_walk walk = { .steps.window.to = UINT64_MAX,
				   .peak_time = query->profile->end };
	bool finished = level_walk(&walk, query);

	*time = walk.peak_time;
	*level = walk.peak;
	return finished;
}

bool level_series(const struct query *query, struct window span, uint64_t *levels, size_t count)
{
	struct level_walk walk = { .steps = { .window = span, .count = count }, .levels = levels };

	memset(levels, 0, count * sizeof(*levels));
	return !count || span.to <= span.from || level_walk(&walk, query);
}

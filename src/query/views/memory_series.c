// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/memory_series.h"

#include <math.h>

#include "base/clock.h"
#include "query/views/memory_totals.h"
#include "query/views/strip.h"

/* A longer gap between two readings is one in which the process did not run. */
#define RAMP_MOST (1500 * MSEC)

enum {
	POINTS_IN_STEP = 16
};

/* What changes in the sum at one of many evenly spaced points in time. */
struct point {
	double jump, slope;
};

struct curve {
	struct window window;
	struct point *points; /* and one for all later times */
	size_t point_count;
	uint64_t *steps;
	size_t step_count;
	bool known;
};

/* Adds `change` to the level, evenly between the two times. */
static void curve_add(struct curve *curve, uint64_t from, uint64_t to, double change)
{
	double scale = (double)curve->point_count / (double)(curve->window.to - curve->window.from);
	double start = ((double)from - (double)curve->window.from) * scale - 0.5;
	double end = ((double)to - (double)curve->window.from) * scale - 0.5;
	size_t first = (size_t)CLAMP(ceil(start), 0.0, (double)curve->point_count);
	size_t last = (size_t)CLAMP(ceil(end), 0.0, (double)curve->point_count);

	if (first < last) {
		double slope = change / (end - start);

		curve->points[first].jump += slope * ((double)first - start);
		curve->points[first].slope += slope;
		curve->points[last].slope -= slope;
		change -= slope * ((double)last - start);
	}
	curve->points[last].jump += change;
}

/* So that a spike between two points still shows. */
static void curve_reach(struct curve *curve, uint64_t time, uint64_t level)
{
	if (time < curve->window.from || time > curve->window.to)
		return;

	uint64_t *step = &curve->steps[strip_step(curve->window, time, curve->step_count)];

	*step = MAX(*step, level);
}

static void curve_add_reading(struct curve *curve, uint64_t since, uint64_t before, uint64_t time,
			      uint64_t level)
{
	curve->known = true;
	curve_add(curve, CLAMP(since, sub_or_zero(time, RAMP_MOST), time), time,
		  (double)level - (double)before);
	curve_reach(curve, time, level);
}

static void curve_add_process(void *context, struct resident_totals *process,
			      const struct memory_row *row)
{
	struct curve *curve = context;
	uint64_t since = process->is_read     ? process->last.time
			 : process->row.start ? process->row.start
					      : row->time;

	if (!process->is_selected || row->flags & MEMORY_FAMILY_PEAK)
		return;
	/* The kernel's peak tells of a spike between two readings; at the first, it may be old. */
	if (row->peak > process->peak &&
	    (process->is_read || process->row.start || row->flags & MEMORY_ENDED)) {
		curve_reach(curve, MIN(row->time, process->row.end ?: UINT64_MAX), row->peak);
		curve->known = true;
	}
	process->peak = MAX(process->peak, row->peak);
	if (!memory_has_sizes(row))
		return;
	curve_add_reading(curve, since, memory_resident(&process->last), row->time,
			  memory_resident(row));
	process->last = *row;
	process->is_read = true;
}

/* False if the filter leaves out a process, or there is no such reading. */
static bool curve_add_system(struct curve *curve, const struct memory_totals *totals,
			     uint64_t *limit)
{
	uint64_t before = 0;

	if (memory_totals_leaves_out(totals))
		return false;
	vec_for_each(segment, &totals->profile->segments)
		vec_for_each(row, &(*segment)->rows.system_memory) {
			curve_add_reading(curve,
					  sub_or_zero(row->time, curve->known ? row->span : 0),
					  before, row->time, row->used);
			before = row->used;
			if (!*limit || row->time <= curve->window.to)
				*limit = row->limit;
		}
	return curve->known;
}

static void curve_add_processes(struct curve *curve, struct memory_totals *totals)
{
	memory_totals_walk(totals, curve_add_process, curve);
	map_for_each(slot, &totals->by_serial) {
		const struct resident_totals *process = slot->pointer;
		uint64_t end = MAX(process->row.end, process->last.time);

		if (process->row.end)
			curve_add(curve, end, end, -(double)memory_resident(&process->last));
	}
}

struct memory_series memory_series_build(const struct query *query, uint64_t *steps, size_t count)
{
	struct memory_series series = { 0 };
	struct curve curve = { .window = query_window(query),
			       .point_count = count * POINTS_IN_STEP,
			       .steps = steps,
			       .step_count = count };
	struct memory_totals totals;
	double level = 0, slope = 0;

	memset(steps, 0, count * sizeof(*steps));
	if (!count || curve.window.to <= curve.window.from)
		return series;
	curve.points = mem_alloc(curve.point_count + 1, sizeof(*curve.points));
	memory_totals_init(&totals, query);
	series.is_system = curve_add_system(&curve, &totals, &series.limit);
	if (!series.is_system)
		curve_add_processes(&curve, &totals);
	for (size_t i = 0; i < curve.point_count; i++) {
		uint64_t *step = &steps[i / POINTS_IN_STEP];

		level += slope + curve.points[i].jump;
		slope += curve.points[i].slope;
		*step = MAX(*step, (uint64_t)CLAMP(round(level), 0.0, 0x1p63));
		series.most = MAX(series.most, *step);
	}
	series.known = curve.known;
	memory_totals_deinit(&totals);
	free(curve.points);
	return series;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Decides what each column of a lane shows. */
#include "query/scan/top_item.h"
#include "query/timeline/lanes.h"

enum {
	COLUMNS_A_WAKEUP = 4
};

/* What a column has of one state. */
struct candidate {
	const struct timeline_thread *thread;
	const struct span *span;
	uint64_t time; /* of that span's function, in the column */
	uint32_t count;
};

struct column {
	struct candidate states[SPAN_STATES];
};

/* One thread's spans are merged by column already. Those of several need a `tally`. */
static void paint_span(const struct timeline *timeline, const struct timeline_thread *thread,
		       const struct span *span, struct map *tally, struct column *columns,
		       struct lane_cell *cells)
{
	size_t first = timeline_column(timeline, span->from);
	size_t last = MAX(timeline_column(timeline, sub_or_zero(span->to, 1)), first);
	uint64_t time = span->time / (last - first + 1);

	columns[span->state == SPAN_RUNNING ? last : first].states[span->state].count +=
		span->count;
	for (size_t column = first; column <= last; column++) {
		struct candidate *best = &columns[column].states[span->state];

		cells[column].times[span->state] += time;
		if (tally ? top_item_add(tally, column * SPAN_STATES + span->state, span->label,
					 time + 1, &best->time)
			  : !best->span || time > best->time)
			*best = (struct candidate){ thread, span, MAX(time, best->time),
						    best->count };
	}
}

static void paint_life(const struct timeline *timeline, const struct timeline_thread *thread,
		       bool with_wakeups, struct lane_cell *cells)
{
	size_t last = timeline_column(timeline, thread->end ?: UINT64_MAX);

	for (size_t column = timeline_column(timeline, thread->start); column <= last; column++)
		cells[column].thread = thread;
	for (size_t i = 0; with_wakeups && i < thread->wakeups.count; i++)
		cells[timeline_column(timeline, thread->wakeups.at[i])].wakes = true;
}

/* Many would hide the row's own spans. */
static bool lane_shows_wakeups(const struct lanes *lanes, const struct lane *lane, size_t columns)
{
	size_t wakeups = 0;

	for (size_t i = 0; i < lane->count; i++)
		wakeups += lanes->members.at[lane->first + i]->wakeups.count;
	return lane->kind == LANE_THREADS && wakeups <= columns / COLUMNS_A_WAKEUP;
}

/* A thread that waits for a lock, a disk or a CPU is held up. In other waits it may be idle. */
static bool is_held_up(unsigned state)
{
	return state == WAIT_LOCK || state == WAIT_IO || state == WAIT_CPU;
}

/* The state with most time; but any running shows against idleness, and in a sum against all. */
static unsigned choose_state(const struct lane *lane, const struct column *column,
			     const struct lane_cell *cell)
{
	bool runs = column->states[SPAN_RUNNING].span;
	unsigned best = SPAN_RUNNING;

	for (unsigned state = SPAN_RUNNING + 1; state < SPAN_STATES; state++) {
		if (!column->states[state].span ||
		    (runs && (lane->kind == LANE_SUM || !is_held_up(state))))
			continue;
		if (!column->states[best].span || cell->times[state] > cell->times[best])
			best = state;
	}
	return best;
}

void lane_paint(const struct lanes *lanes, const struct lane *lane, const struct timeline *timeline,
		struct lane_cell *cells)
{
	AUTO_FREE struct column *columns = mem_alloc(timeline->columns, sizeof(*columns));
	CLEANUP(map_deinit) struct map tally = { 0 };
	bool with_wakeups = lane_shows_wakeups(lanes, lane, timeline->columns);
	uint64_t room = timeline->step;

	memset(cells, 0, timeline->columns * sizeof(*cells));
	for (size_t i = 0; i < lane->count; i++) {
		const struct timeline_thread *thread = lanes->members.at[lane->first + i];

		if (!lane->level)
			paint_life(timeline, thread, with_wakeups, cells);
		vec_for_each(span, &thread->levels[lane->level].spans)
			paint_span(timeline, thread, span, lane->count > 1 ? &tally : NULL, columns,
				   cells);
	}
	for (size_t i = 0; lane->kind == LANE_SUM && i < timeline->columns; i++)
		room = MAX(room, cells[i].times[SPAN_RUNNING]);
	for (size_t i = 0; i < timeline->columns; i++) {
		const struct candidate *shown =
			&columns[i].states[choose_state(lane, &columns[i], &cells[i])];

		cells[i].thread = shown->thread ?: cells[i].thread;
		cells[i].span = shown->span;
		cells[i].count = shown->count;
		cells[i].height = (double)cells[i].times[lane->level ? SPAN_CALL : SPAN_RUNNING] /
				  (double)room;
	}
}

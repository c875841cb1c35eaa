// SPDX-License-Identifier: GPL-2.0-or-later
/* How the Timeline view looks. */
#include <stdio.h>

#include "ui/views/timeline.h"
#include "ui/widgets/moment_pane.h"
#include "ui/widgets/strip.h"

/* A column is serial if the threads that ran or could have run in it add up to about one. */
#define SERIAL_LEAST 0.25
#define SERIAL_MOST 1.3
#define PARALLEL 1.6

enum {
	ROOMY = 9, /* rows that the lanes need before anything is added to them */
};

static size_t cursor_column(const struct timeline_tab *tab)
{
	return timeline_column(tab->timeline, tab->cursor.time);
}

/* Draws the row's title, and returns a pen for its columns. */
static struct pen take_row(struct area *area, const char *title, const char *value)
{
	struct pen pen = area_pen(area_take_top(area, 1), 0);
	struct pen left = pen_take(&pen, timeline_title_width(area->width));

	pen_printf(&left, STYLE_HEADING, " %s", title);
	pen_right(&left, pen_room(&left) - 1, STYLE_PLAIN, value);
	return pen_take(&pen, pen_room(&pen) - 1);
}

static void draw_ticks(const struct timeline *timeline, size_t cursor, struct pen pen)
{
	struct window window = timeline->window;
	uint64_t gap = 0;
	int decimals;

	do {
		gap = time_window_round_above(gap);
		decimals = time_window_decimals(gap);
	} while (gap / timeline->step < strlen(time_window_clock(window.to, decimals).text) + 4 &&
		 gap < UINT64_MAX);
	for (uint64_t tick = window.from / gap + (window.from % gap != 0); tick <= window.to / gap;
	     tick++) {
		struct short_text clock = time_window_clock(tick * gap, decimals);
		struct pen at = pen;
		size_t column = timeline_column(timeline, tick * gap);
		bool is_covered = cursor > column && cursor <= column + strlen(clock.text);

		pen_skip(&at, (int)column);
		if (pen_room(&at) > (int)strlen(clock.text))
			pen_printf(&at, STYLE_DIM, "▏%s", is_covered ? "" : clock.text);
	}
}

static void draw_axis(const struct timeline_tab *tab, const struct ui_state *ui, struct area *area)
{
	const struct timeline *timeline = tab->timeline;
	int decimals = time_window_decimals(timeline->step);
	struct pen pen = take_row(area, time_window_clock(tab->cursor.time, decimals).text, "");
	size_t cursor = cursor_column(tab);
	size_t mark = ui->is_marking ? timeline_column(timeline, tab->mark) : cursor;

	draw_ticks(timeline, cursor, pen);
	pen_skip(&pen, (int)MIN(mark, cursor));
	for (size_t column = MIN(mark, cursor); column <= MAX(mark, cursor); column++)
		pen_text(&pen, STYLE_KEY, column == cursor ? "▼" : "━");
}

static double threads_running(const struct timeline *timeline, size_t column)
{
	return (double)timeline->running[column] / (double)timeline->step;
}

static double threads_ready(const struct timeline *timeline, size_t column)
{
	return threads_running(timeline, column) +
	       (double)timeline->runnable[column] / (double)timeline->step;
}

static bool is_serial(const struct timeline *timeline, size_t column)
{
	return column < timeline->columns && threads_ready(timeline, column) >= SERIAL_LEAST &&
	       threads_ready(timeline, column) <= SERIAL_MOST;
}

/* How many threads ran at once. Among many short tasks, the serial stretches are named. */
static void draw_running(const struct timeline_tab *tab, struct area *area)
{
	static const char word[] = " serial ";
	const struct timeline *timeline = tab->timeline;
	struct short_text value;
	bool shows_serial = false;
	double most = 1;

	snprintf(value.text, sizeof(value.text), "%.1f",
		 threads_running(timeline, cursor_column(tab)));

	struct pen pen = take_row(area, "CPUs busy", value.text);

	for (size_t column = 0; column < timeline->columns; column++) {
		most = MAX(most, threads_running(timeline, column));
		shows_serial |=
			tab->by == LANES_BY_NAME && threads_ready(timeline, column) >= PARALLEL;
	}
	for (size_t column = 0, stretch = 0; column < timeline->columns; column++) {
		stretch = shows_serial && is_serial(timeline, column) ? stretch + 1 : 0;
		pen_level(&pen, stretch ? STYLE_HOT : STYLE_ACCENT,
			  threads_running(timeline, column) / most);
		if (stretch >= sizeof(word) && !is_serial(timeline, column + 1)) {
			struct pen middle = pen;

			middle.x -= (int)(stretch + sizeof(word)) / 2;
			pen_text(&middle, STYLE_HOT, word);
		}
	}
}

static void draw_memory(const struct timeline_tab *tab, struct area *area)
{
	struct pen pen =
		take_row(area, "memory", text_size(tab->resident[cursor_column(tab)]).text);
	struct level_scale scale = level_scale_of(tab->resident, tab->timeline->columns);

	for (size_t column = 0; column < tab->timeline->columns; column++)
		pen_level(&pen, STYLE_JIT, level_height(scale, tab->resident[column]));
}

static void draw_lane(const struct timeline_tab *tab, size_t index, const struct lane_cell *cells)
{
	const struct lane *lane = &tab->lanes.all.at[index];
	struct pen pen = list_pen(&tab->list, index);
	struct pen title = pen_take(&pen, timeline_title_width(tab->list.area.width));
	bool is_selected = index == tab->list.selected;

	title = pen_take(&title, pen_room(&title) - 1);
	if (is_selected)
		pen_select(&title);
	pen_skip(&title, 1 + (int)lane->indent);
	pen_text(&title,
		 lane->level	? STYLE_DIM
		 : lane->indent ? STYLE_PLAIN
				: STYLE_BOLD,
		 lane->title);
	lane_draw(lane, cells, tab->timeline, &tab->palette, pen);
	pen_skip(&pen, (int)cursor_column(tab));
	if (is_selected)
		pen_text(&pen, STYLE_SELECTED, "▼");
}

static void draw_lanes(struct timeline_tab *tab, struct area area)
{
	size_t columns = tab->timeline->columns;

	list_place(&tab->list, tab->lanes.all.count, area);

	size_t top = tab->list.top, count = sub_or_zero(list_end(&tab->list), top);
	AUTO_FREE struct lane_cell *cells = mem_alloc(count * columns + 1, sizeof(*cells));

	for (size_t i = 0; i < count; i++)
		lane_paint(&tab->lanes, &tab->lanes.all.at[top + i], tab->timeline,
			   cells + i * columns);
	palette_choose(&tab->palette, area.theme, cells, count * columns);
	for (size_t i = 0; i < count; i++)
		draw_lane(tab, top + i, cells + i * columns);
	list_draw_scrollbar(&tab->list);
}

static void draw_legends(const struct timeline_tab *tab, struct area area)
{
	const char *caveat = timeline_caveat(&tab->timeline->events);
	struct pen pen = area_pen(area, 1);

	palette_draw_functions(&tab->palette, tab->timeline, area_pen(area, 0));
	if (tab->timeline->events.waits >= 0)
		palette_draw_states(&tab->palette, &pen);
	if (caveat)
		pen_printf(&pen, STYLE_DIM, " %s", caveat);
}

static const char *why_no_moment(const struct timeline_tab *tab)
{
	const struct lane_cell *cell = &tab->cells[cursor_column(tab)];

	if (timeline_lane(tab)->level && !cell->span)
		return "No timed call was open here.";
	if (!cell->thread)
		return "No thread of this row lived here.";
	if (cell->span || tab->cursor.states)
		return "It ran here, too briefly to be sampled.";
	return "Nothing was recorded here. The keys , and . jump to what was.";
}

void timeline_draw(void *state, struct ui_state *ui, struct area area)
{
	struct timeline_tab *tab = state;

	if (!tab->timeline)
		return;
	if (!timeline_lane(tab)) {
		tab->plot.height = 0;
		area_explain(area, ui->search.text ? "No row matches. Esc shows them all again."
						   : "No thread ran or waited in the selection.");
		return;
	}

	struct area pane = moment_pane_take(&area, tab->has_large_pane);
	struct area legends = area_take_bottom(&area, area.height >= ROOMY ? 2 : 0);

	tab->plot = area;
	area_take_left(&tab->plot, timeline_title_width(area.width));
	draw_axis(tab, ui, &area);
	if (area.height >= ROOMY - 3)
		draw_running(tab, &area);
	if (tab->memory.known && (area.height >= ROOMY - 1 || ui->shows_memory))
		draw_memory(tab, &area);
	draw_lanes(tab, area);
	draw_legends(tab, legends);
	moment_pane_draw(&tab->moment, why_no_moment(tab), pane, tab->has_large_pane);
}

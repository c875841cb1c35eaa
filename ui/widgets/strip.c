// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/strip.h"

#include "base/clock.h"
#include "query/views/summary.h"

/* A part holds several samples, or a steady load would look ragged. */
#define MIN_PART (10 * MSEC)

enum {
	MAX_WINDOWS = 60, /* in a longer run, the strip shows the part around the window */
	BRACKETS = 2,
};

struct level_scale level_scale_of(const uint64_t *levels, size_t count)
{
	struct level_scale scale = { UINT64_MAX, 0 };

	for (size_t i = 0; i < count; i++)
		scale = (struct level_scale){ MIN(scale.floor, levels[i]),
					      MAX(scale.most, levels[i]) };
	/* A small change stays small. */
	scale.floor = MIN(scale.floor, scale.most - scale.most / 4);
	return scale;
}

double level_height(struct level_scale scale, uint64_t level)
{
	if (!level)
		return 0;
	return (1 + 6 * (double)(level - scale.floor) / (double)MAX(scale.most - scale.floor, 1)) /
	       7;
}

static struct window choose_span(const struct time_window *time_window)
{
	struct window extent = time_window->extent;
	uint64_t length = mul_div(MAX(time_window->width, MIN_PART), MAX_WINDOWS, 1);

	if (!time_window->width || length >= sub_or_zero(extent.to, extent.from))
		return extent;

	/* It moves in steps, so that the window is seen to travel along it. */
	uint64_t step = length / 4;
	uint64_t to = (time_window_get(time_window).to / step + 2) * step;

	to = CLAMP(to, extent.from + length, extent.to);
	return (struct window){ to - length, to };
}

struct memory_series resident_build(const struct query *query, struct window span, uint64_t *levels,
				    size_t count)
{
	struct filter filter = *query->filter;
	struct query spanned = *query;

	filter.from = span.from;
	filter.to = MAX(span.to, 1);
	spanned.filter = &filter;
	return memory_series_build(&spanned, levels, count);
}

bool strip_update(struct strip *strip, struct ui_state *ui)
{
	struct query query = ui_state_query(ui);
	struct window span = choose_span(&ui->time_window);
	size_t count = CLAMP(sub_or_zero(span.to, span.from) / MIN_PART, 1, STRIP_PARTS);
	uint64_t id = map_mix(map_mix(ui_state_filter_id(ui), query.profile->revision),
			      map_mix(span.from, span.to << 1 | ui->shows_memory));
	uint64_t weights[STRIP_PARTS] = { 0 };

	if (id == strip->built_for)
		return true;
	if (ui->shows_memory)
		strip->memory = resident_build(&query, span, weights, count);
	else if (span.to > span.from && !activity_build(&query, span, weights, count))
		return false;
	memcpy(strip->weights, weights, sizeof(weights));
	strip->is_level = ui->shows_memory || ui->is_level;
	strip->span = span;
	strip->count = count;
	strip->built_for = id;
	return true;
}

/* The weight in one of `columns`, with a share of each part that it only overlaps. */
static double column_weight(const struct strip *strip, int column, int columns)
{
	double parts = (double)strip->count / columns;
	double from = column * parts, to = from + parts, sum = 0;

	for (size_t i = (size_t)from; i < strip->count && (double)i < to; i++)
		sum += (double)strip->weights[i] * (MIN((double)i + 1, to) - MAX((double)i, from));
	return sum;
}

/* From 0 to 1. `greatest` is that of column_weight(). */
static double column_height(const struct strip *strip, int column, int columns, double greatest,
			    struct level_scale scale)
{
	size_t first = (size_t)column * strip->count / (size_t)columns;
	size_t end = MAX((size_t)(column + 1) * strip->count / (size_t)columns, first + 1);

	if (strip->is_level)
		return level_height(scale,
				    level_scale_of(strip->weights + first, end - first).most);
	return greatest > 0 ? column_weight(strip, column, columns) / greatest : 0;
}

struct cells {
	int first, end;
};

/* At least one column, if the window touches the span. */
static struct cells window_cells(const struct strip *strip, struct window window, int count)
{
	struct window span = strip->span;
	uint64_t length = sub_or_zero(span.to, span.from);
	uint64_t from = MIN(sub_or_zero(window.from, span.from), length);
	uint64_t to = MIN(sub_or_zero(window.to, span.from), length);
	int first = MIN((int)mul_div(from, (uint64_t)count, length), count - 1);

	if (from == to)
		return (struct cells){ 0, 0 };
	return (struct cells){ first, MAX((int)mul_div(to, (uint64_t)count, length), first + 1) };
}

static bool holds(struct cells cells, int column)
{
	return column >= cells.first && column < cells.end;
}

void strip_draw(struct strip *strip, const struct ui_state *ui, struct pen pen)
{
	int count = pen_room(&pen) - BRACKETS;
	double greatest = 0;

	strip->area = (struct area){ pen.theme, pen.x, pen.y, pen_room(&pen), 1 };
	if (count <= 0)
		return;

	struct cells window = window_cells(strip, time_window_get(&ui->time_window), count);
	struct cells baseline = window_cells(strip, ui->baseline_window, count);
	struct level_scale scale = level_scale_of(strip->weights, strip->count);
	enum style inside = strip->is_level ? STYLE_JIT : STYLE_ACCENT;

	if (!window.end)
		window.end = count;
	for (int column = 0; column < count; column++)
		greatest = MAX(greatest, column_weight(strip, column, count));
	for (int column = 0; column < count; column++) {
		double height = column_height(strip, column, count, greatest, scale);
		enum style style = holds(window, column) ? inside : STYLE_DIM;

		if (ui->has_baseline && holds(baseline, column) && !holds(window, column))
			style = STYLE_WARM;
		if (column == window.first)
			pen_text(&pen, STYLE_BOLD, "[");
		if (height > 0)
			pen_level(&pen, style, height);
		else
			pen_text(&pen, STYLE_DIM, "·");
		if (column + 1 == window.end)
			pen_text(&pen, STYLE_BOLD, "]");
	}
}

/* The time at the left edge of the screen's column `x`. */
static uint64_t time_at(const struct strip *strip, const struct ui_state *ui, int x)
{
	int count = MAX(strip->area.width - BRACKETS, 1);
	struct cells window = window_cells(strip, time_window_get(&ui->time_window), count);
	int column = x - strip->area.x;

	column -= column > window.first;
	column -= column > window.end;
	return strip->span.from + mul_div(sub_or_zero(strip->span.to, strip->span.from),
					  (uint64_t)CLAMP(column, 0, count), (uint64_t)count);
}

static void end_drag(struct strip *strip, struct ui_state *ui, int x)
{
	struct window window = { time_at(strip, ui, MIN(x, strip->drag_from)),
				 time_at(strip, ui, MAX(x, strip->drag_from) + 1) };

	strip->dragging = false;
	if (x == strip->drag_from)
		time_window_centre(&ui->time_window, window.from / 2 + window.to / 2);
	else
		time_window_select(&ui->time_window, window);
}

bool strip_act(struct strip *strip, struct ui_state *ui, const struct input *input)
{
	bool inside = area_holds(&strip->area, input->press.x, input->press.y);

	if (input->action == ACTION_CLICK) {
		strip->dragging = inside;
		strip->drag_from = input->press.x;
		return inside;
	}
	if (input->action == ACTION_RELEASE && strip->dragging)
		end_drag(strip, ui, input->press.x);
	else if (input->action == ACTION_WHEEL_UP && inside)
		time_window_resize(&ui->time_window, -1);
	else if (input->action == ACTION_WHEEL_DOWN && inside)
		time_window_resize(&ui->time_window, 1);
	else
		return false;
	ui_state_time_changed(ui);
	return true;
}

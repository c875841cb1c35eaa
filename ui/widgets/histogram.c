// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/histogram.h"

#include "ui/widgets/name.h"

enum {
	BOUND_WIDTH = 8,
	MARKS_WIDTH = 12,
	LEAST_BUCKETS = 3,
};

static bool holds(const uint64_t *bounds, const struct cell *percentile)
{
	return percentile->set && percentile->count >= bounds[0] && percentile->count < bounds[1];
}

static void draw_bucket(const struct timed_function *function,
			const struct call_histogram *histogram, size_t index, struct pen pen)
{
	const uint64_t *bounds = &histogram->bounds[index];
	uint64_t calls = histogram->calls[index];
	enum style style = calls ? STYLE_PLAIN : STYLE_DIM;

	pen_right(&pen, BOUND_WIDTH + 1, style, text_duration(bounds[0]).text);
	pen_text(&pen, STYLE_DIM, " to");
	pen_right(&pen, BOUND_WIDTH + 1, style, text_duration(bounds[1]).text);
	pen_right(&pen, 2 + (int)strlen(text_count(histogram->most).text), style,
		  text_count(calls).text);
	pen_skip(&pen, 1);

	int width = MAX(pen_room(&pen) - MARKS_WIDTH - 1, 1);
	/* The rare calls are the point, so even one has a bar. */
	int length = (int)howmany(mul_div(calls, 1000 * (uint64_t)width, histogram->most), 1000);

	pen_repeat(&pen, MAX(length, calls != 0),
		   bounds[1] > function->p99.count ? STYLE_HOT : STYLE_ACCENT, "▇");
	if (holds(bounds, &function->p50))
		pen_text(&pen, STYLE_BOLD, " median");
	if (holds(bounds, &function->p99))
		pen_text(&pen, STYLE_BOLD, " p99");
}

void histogram_draw(const struct timed_function *function, struct area area)
{
	if (area.height <= LEAST_BUCKETS || !function->timed)
		return;

	struct pen rule = area_pen(area_take_top(&area, 1), 0);
	struct call_histogram histogram = call_histogram(function, (size_t)area.height);

	pen_text(&rule, STYLE_FAINT, " ─");
	pen_text(&rule, STYLE_HEADING, " calls by duration ");
	pen_text(&rule, STYLE_DIM, "of ");
	name_draw(&rule, STYLE_DIM, function->site.function, 3);
	pen_skip(&rule, 1);
	pen_repeat(&rule, pen_room(&rule), STYLE_FAINT, "─");
	for (size_t i = 0; i < histogram.count; i++)
		draw_bucket(function, &histogram, i, area_pen(area, (int)i));
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/frame/time_window.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

#define RECENT (10 * SEC)

static const uint64_t round_widths[] = {
	10 * MSEC, 20 * MSEC,  50 * MSEC,  100 * MSEC,	200 * MSEC,  500 * MSEC,  SEC,
	2 * SEC,   5 * SEC,    10 * SEC,   30 * SEC,	60 * SEC,    120 * SEC,	  300 * SEC,
	600 * SEC, 1800 * SEC, 3600 * SEC, 10800 * SEC, 21600 * SEC, 86400 * SEC,
};

static uint64_t length(struct window window)
{
	return sub_or_zero(window.to, window.from);
}

/* The greatest round width that is less than `limit`, or the least of all. */
static uint64_t round_below(uint64_t limit)
{
	size_t i = ARRAY_SIZE(round_widths) - 1;

	while (i && round_widths[i] >= limit)
		i--;
	return round_widths[i];
}

static uint64_t round_above(uint64_t limit)
{
	for (size_t i = 0; i < ARRAY_SIZE(round_widths); i++)
		if (round_widths[i] > limit)
			return round_widths[i];
	return UINT64_MAX;
}

void timeline_init(struct timeline *timeline, bool whole)
{
	*timeline = (struct timeline){ .usual_width = whole ? 0 : RECENT };
	timeline_reset(timeline);
}

/* Fixes the window's end, on a whole millisecond where it can, so that it reads well as a flag. */
static void end_at(struct timeline *timeline, uint64_t to)
{
	to = MAX(to / MSEC * MSEC, timeline->extent.from + timeline->width);
	timeline->to = MIN(to, timeline->extent.to);
}

void timeline_follow(struct timeline *timeline, struct window extent)
{
	timeline->extent.from = extent.from;
	if (!timeline->paused || timeline->extent.to < extent.from)
		timeline->extent.to = extent.to;
	if (timeline->to && timeline->to <= extent.from)
		end_at(timeline, 0);
}

struct window timeline_window(const struct timeline *timeline)
{
	uint64_t to = timeline->to ?: timeline->extent.to;
	uint64_t from = timeline->width ? sub_or_zero(to, timeline->width) : 0;

	return (struct window){ MAX(from, timeline->extent.from), to };
}

bool timeline_is_moved(const struct timeline *timeline)
{
	return timeline->to || timeline->width != timeline->usual_width;
}

void timeline_now(struct timeline *timeline)
{
	timeline->to = 0;
	timeline->paused = timeline->playing = false;
}

static void follow_with_width(struct timeline *timeline, uint64_t width)
{
	timeline->width = width;
	timeline->to = 0;
	timeline->playing = false;
}

void timeline_reset(struct timeline *timeline)
{
	follow_with_width(timeline, timeline->usual_width);
}

void timeline_switch_whole(struct timeline *timeline)
{
	follow_with_width(timeline, timeline->width ? 0 : RECENT);
}

void timeline_select(struct timeline *timeline, struct window window)
{
	timeline->width = MAX(length(window), MSEC);
	timeline->playing = false;
	end_at(timeline, window.to);
}

/* Gives a window that covers everything a width with which it can move. */
static bool make_movable(struct timeline *timeline)
{
	uint64_t all = length(timeline->extent);

	if (timeline->width && timeline->width < all)
		return false;
	timeline->width = round_below(all / 4 + 1);
	return true;
}

void timeline_move(struct timeline *timeline, int direction)
{
	uint64_t to = timeline_window(timeline).to;
	uint64_t step = timeline->width / 2;

	if (make_movable(timeline))
		end_at(timeline, direction < 0 ? to : 0);
	else if (direction < 0)
		end_at(timeline, howmany(sub_or_zero(to, step), step) * step);
	else if (to + step < timeline->extent.to)
		end_at(timeline, (to + step) / step * step);
	else
		timeline->to = 0;
}

void timeline_centre(struct timeline *timeline, uint64_t time)
{
	make_movable(timeline);
	end_at(timeline, time + timeline->width / 2);
}

void timeline_resize(struct timeline *timeline, int direction)
{
	struct window window = timeline_window(timeline);
	uint64_t width = direction < 0 ? round_below(length(window)) : round_above(length(window));

	if (direction > 0 && width >= length(timeline->extent)) {
		follow_with_width(timeline, 0);
		return;
	}
	timeline->width = width;
	if (timeline->to)
		end_at(timeline, window.from + length(window) / 2 + width / 2);
}

void timeline_play(struct timeline *timeline, uint64_t clock)
{
	if (make_movable(timeline) || timeline_window(timeline).to >= timeline->extent.to)
		end_at(timeline, 0);
	timeline->playing = true;
	timeline->played_at = clock;
}

void timeline_advance(struct timeline *timeline, uint64_t clock)
{
	end_at(timeline, timeline_window(timeline).to + (clock - timeline->played_at));
	timeline->played_at = clock;
	timeline->playing = timeline->to < timeline->extent.to;
}

struct short_text timeline_clock(uint64_t time, int decimals)
{
	struct short_text clock;
	uint64_t seconds = time / SEC;
	int used = 0;

	if (seconds >= 3600)
		used = snprintf(clock.text, sizeof(clock.text), "%" PRIu64 ":", seconds / 3600);
	used += snprintf(clock.text + used, sizeof(clock.text) - (size_t)used, "%02u:%02u.%03u",
			 (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60),
			 (unsigned)(time % SEC / MSEC));
	clock.text[used - (decimals ? 3 - decimals : 4)] = '\0';
	return clock;
}

struct short_text timeline_range(struct window window)
{
	struct short_text range;
	int decimals = (length(window) < 10 * SEC) + (length(window) < SEC);

	snprintf(range.text, sizeof(range.text), "%.14s–%.14s",
		 timeline_clock(window.from, decimals).text,
		 timeline_clock(window.to, decimals).text);
	return range;
}

struct short_text timeline_label(const struct timeline *timeline)
{
	struct short_text label = { "whole run" };
	bool minutes = timeline->width > 60 * SEC && timeline->width % (60 * SEC) == 0;

	if (timeline->to || (!timeline->width && timeline->extent.from >= SEC))
		return timeline_range(timeline_window(timeline));
	if (timeline->width)
		snprintf(label.text, sizeof(label.text), "last %.4g %s",
			 (double)timeline->width / (double)SEC / (minutes ? 60 : 1),
			 minutes ? "min" : "s");
	return label;
}

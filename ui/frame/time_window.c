/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "ui/frame/time_window.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

#define RECENT (10 * SEC)

static const uint64_t round_widths[] = {
	10 * USEC,  20 * USEC,	50 * USEC,   100 * USEC,  200 * USEC,  500 * USEC,
	MSEC,	    2 * MSEC,	5 * MSEC,    10 * MSEC,	  20 * MSEC,   50 * MSEC,
	100 * MSEC, 200 * MSEC, 500 * MSEC,  SEC,	  2 * SEC,     5 * SEC,
	10 * SEC,   30 * SEC,	60 * SEC,    120 * SEC,	  300 * SEC,   600 * SEC,
	1800 * SEC, 3600 * SEC, 10800 * SEC, 21600 * SEC, 86400 * SEC,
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

uint64_t time_window_round_above(uint64_t limit)
{
	for (size_t i = 0; i < ARRAY_SIZE(round_widths); i++)
		if (round_widths[i] > limit)
			return round_widths[i];
	return UINT64_MAX;
}

void time_window_init(struct time_window *time_window, bool whole)
{
	*time_window = (struct time_window){ .usual_width = whole ? 0 : RECENT };
	time_window_reset(time_window);
}

/* A window ends on a multiple of this where it can, so that it reads well as a flag. */
static uint64_t unit_of(uint64_t width)
{
	return width && width < 100 * MSEC ? USEC : MSEC;
}

static void end_at(struct time_window *time_window, uint64_t to)
{
	uint64_t unit = unit_of(time_window->width);

	to = MAX(to / unit * unit, time_window->extent.from + time_window->width);
	time_window->to = MIN(to, time_window->extent.to);
}

void time_window_follow(struct time_window *time_window, struct window extent)
{
	time_window->extent.from = extent.from;
	if (!time_window->paused || time_window->extent.to < extent.from)
		time_window->extent.to = extent.to;
	if (time_window->to && time_window->to <= extent.from)
		end_at(time_window, 0);
}

struct window time_window_get(const struct time_window *time_window)
{
	uint64_t to = time_window->to ?: time_window->extent.to;
	uint64_t from = time_window->width ? sub_or_zero(to, time_window->width) : 0;

	return (struct window){ MAX(from, time_window->extent.from), to };
}

bool time_window_is_moved(const struct time_window *time_window)
{
	return time_window->to || time_window->width != time_window->usual_width;
}

void time_window_now(struct time_window *time_window)
{
	time_window->to = 0;
	time_window->paused = time_window->playing = false;
}

static void follow_with_width(struct time_window *time_window, uint64_t width)
{
	time_window->width = width;
	time_window->to = 0;
	time_window->playing = false;
}

void time_window_reset(struct time_window *time_window)
{
	follow_with_width(time_window, time_window->usual_width);
}

void time_window_switch_whole(struct time_window *time_window)
{
	follow_with_width(time_window, time_window->width ? 0 : RECENT);
}

void time_window_select(struct time_window *time_window, struct window window)
{
	uint64_t unit = unit_of(length(window));

	window = (struct window){ (window.from + unit / 2) / unit * unit,
				  (window.to + unit / 2) / unit * unit };
	time_window->width = MAX(length(window), round_widths[0]);
	time_window->playing = false;
	end_at(time_window, window.to);
}

/* Gives a window that covers everything a width with which it can move. */
static bool make_movable(struct time_window *time_window)
{
	uint64_t all = length(time_window->extent);

	if (time_window->width && time_window->width < all)
		return false;
	time_window->width = round_below(all / 4 + 1);
	return true;
}

void time_window_move(struct time_window *time_window, int direction)
{
	uint64_t to = time_window_get(time_window).to;
	uint64_t step = time_window->width / 2;

	if (make_movable(time_window))
		end_at(time_window, direction < 0 ? to : 0);
	else if (direction < 0)
		end_at(time_window, howmany(sub_or_zero(to, step), step) * step);
	else if (to + step < time_window->extent.to)
		end_at(time_window, (to + step) / step * step);
	else
		time_window->to = 0;
}

void time_window_centre(struct time_window *time_window, uint64_t time)
{
	make_movable(time_window);
	end_at(time_window, time + time_window->width / 2);
}

/* To the next round width. False if that makes it the whole run. */
static bool step_width(struct time_window *time_window, int direction)
{
	uint64_t now = length(time_window_get(time_window));

	time_window->width = direction < 0 ? round_below(now) : time_window_round_above(now);
	if (direction > 0 && time_window->width >= length(time_window->extent))
		follow_with_width(time_window, 0);
	return time_window->width;
}

void time_window_resize(struct time_window *time_window, int direction)
{
	struct window window = time_window_get(time_window);

	if (step_width(time_window, direction) && time_window->to)
		end_at(time_window, window.from + length(window) / 2 + time_window->width / 2);
}

void time_window_zoom(struct time_window *time_window, int direction, uint64_t time)
{
	struct window window = time_window_get(time_window);

	time = CLAMP(time, window.from, window.to);
	if (step_width(time_window, direction))
		end_at(time_window,
		       time + unit_of(time_window->width) / 2 +
			       mul_div(time_window->width, window.to - time, length(window)));
}

void time_window_shift(struct time_window *time_window, int64_t distance)
{
	uint64_t to = time_window_get(time_window).to;

	if (time_window->width)
		end_at(time_window, distance < 0 ? sub_or_zero(to, (uint64_t)-distance)
						 : to + (uint64_t)distance);
}

void time_window_play(struct time_window *time_window, uint64_t clock)
{
	if (make_movable(time_window) || time_window_get(time_window).to >= time_window->extent.to)
		end_at(time_window, 0);
	time_window->playing = true;
	time_window->played_at = clock;
}

void time_window_advance(struct time_window *time_window, uint64_t clock)
{
	end_at(time_window, time_window_get(time_window).to + (clock - time_window->played_at));
	time_window->played_at = clock;
	time_window->playing = time_window->to < time_window->extent.to;
}

struct short_text time_window_clock(uint64_t time, int decimals)
{
	struct short_text clock;
	uint64_t seconds = time / SEC;
	int used = 0;

	if (seconds >= 3600)
		used = snprintf(clock.text, sizeof(clock.text), "%" PRIu64 ":", seconds / 3600);
	used += snprintf(clock.text + used, sizeof(clock.text) - (size_t)used, "%02u:%02u.%06u",
			 (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60),
			 (unsigned)(time % SEC / USEC));
	clock.text[used - (decimals ? 6 - decimals : 7)] = '\0';
	return clock;
}

int time_window_decimals(uint64_t distance)
{
	int decimals = 0;

	for (uint64_t unit = SEC; unit > MAX(distance, USEC); unit /= 10)
		decimals++;
	return decimals;
}

struct short_text time_window_range(struct window window)
{
	struct short_text range;
	int decimals = time_window_decimals(length(window) / 10);

	snprintf(range.text, sizeof(range.text), "%.14s–%.14s",
		 time_window_clock(window.from, decimals).text,
		 time_window_clock(window.to, decimals).text);
	return range;
}

struct short_text time_window_label(const struct time_window *time_window)
{
	struct short_text label = { "whole run" };
	bool minutes = time_window->width > 60 * SEC && time_window->width % (60 * SEC) == 0;

	if (time_window->to || (!time_window->width && time_window->extent.from >= SEC))
		return time_window_range(time_window_get(time_window));
	if (time_window->width && time_window->width < MSEC)
		snprintf(label.text, sizeof(label.text), "last %.20s",
			 text_duration(time_window->width).text);
	else if (time_window->width)
		snprintf(label.text, sizeof(label.text), "last %.4g %s",
			 (double)time_window->width / (double)SEC / (minutes ? 60 : 1),
			 minutes ? "min" : "s");
	return label;
}

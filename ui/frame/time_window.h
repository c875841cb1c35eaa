/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The window of time that every view shows, and how it moves. */
#pragma once

#include "base/text.h"
#include "query/query.h"

struct time_window {
	struct window extent; /* all that can be shown; it stands still while paused */
	uint64_t width;	      /* 0 is the whole extent */
	uint64_t to;	      /* 0 follows the extent's end */
	uint64_t usual_width; /* what time_window_reset() returns to */
	bool paused;
	bool playing;
	uint64_t played_at; /* on the clock */
};

/* It starts on the last ten seconds, or on the whole run. */
void time_window_init(struct time_window *time_window, bool whole);
/* Takes in the time that the profile covers now. */
void time_window_follow(struct time_window *time_window, struct window extent);
struct window time_window_get(const struct time_window *time_window);
/* Whether the window is another than the one that it starts on. */
bool time_window_is_moved(const struct time_window *time_window);

void time_window_reset(struct time_window *time_window);
/* Keeps the width, and follows the end again. */
void time_window_now(struct time_window *time_window);
void time_window_switch_whole(struct time_window *time_window);
void time_window_select(struct time_window *time_window, struct window window);
/* Moves it by half its width; `direction` is 1 or -1. The whole run first narrows to that end. */
void time_window_move(struct time_window *time_window, int direction);
/* To the next round width: wider for 1, narrower for -1. */
void time_window_resize(struct time_window *time_window, int direction);
/* The same, but the time stays where it is on the screen. */
void time_window_zoom(struct time_window *time_window, int direction, uint64_t time);
/* Moves it by that many nanoseconds, as far as the extent allows. */
void time_window_shift(struct time_window *time_window, int64_t distance);
/* Moves its middle to a time. */
void time_window_centre(struct time_window *time_window, uint64_t time);

/* Starts to play forward: from the beginning if the window is at the end. */
void time_window_play(struct time_window *time_window, uint64_t clock);
/* Moves a playing window as far as the clock has, and stops at the end. */
void time_window_advance(struct time_window *time_window, uint64_t clock);

/* "00:42", "1:02:03"; with up to six digits of the second. */
struct short_text time_window_clock(uint64_t time, int decimals);
/* The digits that tell apart times which lie that far from each other. */
int time_window_decimals(uint64_t distance);
/* The least round length of time that is over `limit`; or UINT64_MAX. */
uint64_t time_window_round_above(uint64_t limit);
/* "00:12.5–00:13.0" */
struct short_text time_window_range(struct window window);
/* "whole run", "last 10 s", or the range. */
struct short_text time_window_label(const struct time_window *time_window);

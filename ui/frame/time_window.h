/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The window of time that every view shows, and how it moves. */
#pragma once

#include "base/text.h"
#include "query/query.h"

struct timeline {
	struct window extent; /* all that can be shown; it stands still while paused */
	uint64_t width;	      /* 0 is the whole extent */
	uint64_t to;	      /* 0 follows the extent's end */
	uint64_t usual_width; /* what timeline_reset() returns to */
	bool paused;
	bool playing;
	uint64_t played_at; /* on the clock */
};

/* It starts on the last ten seconds, or on the whole run. */
void timeline_init(struct timeline *timeline, bool whole);
/* Takes in the time that the profile covers now. */
void timeline_follow(struct timeline *timeline, struct window extent);
struct window timeline_window(const struct timeline *timeline);
/* Whether the window is another than the one that it starts on. */
bool timeline_is_moved(const struct timeline *timeline);

void timeline_reset(struct timeline *timeline);
/* Keeps the width, and follows the end again. */
void timeline_now(struct timeline *timeline);
void timeline_switch_whole(struct timeline *timeline);
void timeline_select(struct timeline *timeline, struct window window);
/* Moves it by half its width; `direction` is 1 or -1. The whole run first narrows to that end. */
void timeline_move(struct timeline *timeline, int direction);
/* To the next round width: wider for 1, narrower for -1. */
void timeline_resize(struct timeline *timeline, int direction);
/* Moves its middle to a time. */
void timeline_centre(struct timeline *timeline, uint64_t time);

/* Starts to play forward: from the beginning if the window is at the end. */
void timeline_play(struct timeline *timeline, uint64_t clock);
/* Moves a playing window as far as the clock has, and stops at the end. */
void timeline_advance(struct timeline *timeline, uint64_t clock);

/* "00:42", "1:02:03"; with `decimals` digits of the second. */
struct short_text timeline_clock(uint64_t time, int decimals);
/* "00:12.5–00:13.0" */
struct short_text timeline_range(struct window window);
/* "whole run", "last 10 s", or the range. */
struct short_text timeline_label(const struct timeline *timeline);

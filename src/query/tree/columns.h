/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the columns of a sheet that is read off a tree, and the figure that each shows. */
#pragma once

#include "query/tree/layout.h"

enum figure {
	/* These take an index: a key, a member, a ratio or a kind of wait. */
	FIGURE_KEY,
	FIGURE_MEMBER_SHARE,
	FIGURE_MEMBER,
	FIGURE_RATIO,
	FIGURE_WAIT,
	/* These come in pairs: self, then total. */
	FIGURE_SAMPLES,
	FIGURE_SHARE, /* without idle threads */
	FIGURE_WEIGHT_SHARE,
	FIGURE_AMOUNT,
	FIGURE_WEIGHT,
	/* The rest take none. */
	FIGURE_NAME,
	FIGURE_MODULE,
	FIGURE_TREND,
	FIGURE_MAIN_WAIT,
	FIGURE_IDLE,
	FIGURE_COUNT, /* of waits or calls */
	FIGURE_MEDIAN,
	FIGURE_P99,
	FIGURE_LONGEST,
	/* Of a comparison. The first three take a side. */
	FIGURE_SIDE_SAMPLES,
	FIGURE_SIDE_SHARE,
	FIGURE_SIDE_WEIGHT,
	FIGURE_CHANGE,
	FIGURE_CHANGE_PERCENT,
	FIGURE_CHANGE_POINTS,
	FIGURE_CALLS_PERCENT,
	FIGURE_VERDICT,
};

enum {
	SELF,
	TOTAL
};

struct figure_use {
	enum figure figure;
	unsigned index;
};

/* Adds them to the layout's sheet and figures. */
void columns_add(struct layout *layout);
/* Whether the weights are time; and whether amounts are shown as time, as those of cycles are. */
bool columns_weigh_time(const struct layout *layout);
bool columns_show_time(const struct layout *layout);
/* Whether a comparison also judges each row's total. */
bool columns_show_calls(const struct layout *layout);

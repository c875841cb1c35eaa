/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The views that `report --view` prints and the screen shows as tables. */
#pragma once

#include "query/query.h"
#include "query/sheet.h"

struct view {
	const char *name;
	struct sheet *(*build)(const struct query *query); /* NULL if cancelled */
	bool per_event;	   /* a text report repeats it for each sampled event */
	bool of_intervals; /* it needs the parts of waits and calls that lie outside the window */
	bool is_tree;	   /* a text report leaves out its thinnest branches */
};

/* The first is the default. Ends with a NULL name. */
extern const struct view views[];

/* Fails with a usage error that lists them. */
const struct view *view_find(const char *name, struct error *err);

// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds rows to the Health view. */
#pragma once
#include "query/sheet.h"
#include "query/views/summary.h"

struct check {
	const char *name;
	const char *detail;  /* what it means, or what to do */
	enum cell_type type; /* of `value` */
	const char *unit;    /* of a CELL_NUMBER */
	struct cell value, share;
	bool warns;
};

struct checks {
	struct sheet *sheet;
	const struct query *query;
	struct summary summary;
	struct sheet_row *above[3]; /* the newest row at each depth */
	struct map ids;
};

/* Builds the summary and an empty sheet. False if cancelled. */
bool checks_init(struct checks *checks, const struct query *query);
/* Hands over the sheet. */
struct sheet *checks_finish(struct checks *checks);
/* A row under the newest one of a lesser depth. */
struct sheet_row *checks_add(struct checks *checks, uint32_t depth, struct check check);
/* The checks of stacks and names. False if cancelled. */
bool checks_add_code(struct checks *checks);
/* The checks of wakers and timed calls. False if cancelled. */
bool checks_add_intervals(struct checks *checks);

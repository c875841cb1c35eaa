/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A table of typed cells: what the screen shows, and what reports print as text, CSV or JSON. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "profile/event_type.h"
#include "query/filter.h"
#include "query/site.h"

enum cell_type {
	CELL_TEXT,
	CELL_ID,	      /* `count`, with no separators: a pid, a CPU */
	CELL_COUNT,	      /* `count` */
	CELL_DURATION,	      /* `count` nanoseconds */
	CELL_SIZE,	      /* `count` bytes */
	CELL_NUMBER,	      /* `number` */
	CELL_PERCENT,	      /* `number`, where 100 is all */
	CELL_CHANGE,	      /* `number`: a signed difference in percent or points */
	CELL_DURATION_CHANGE, /* `number`: a signed difference in nanoseconds */
	CELL_SIZE_CHANGE,     /* `number`: the same in bytes; not in CSV or JSON */
	CELL_MOMENT,	      /* `count` nanoseconds since the run began; not in CSV or JSON */
	CELL_TREND,	      /* `levels`; on the screen only */
};

/* Where a column appears. None of these means everywhere. */
enum column_flag {
	COLUMN_SCREEN = 1 << 0,
	COLUMN_TEXT = 1 << 1,
	COLUMN_DATA = 1 << 2, /* CSV and JSON */
	COLUMN_HUMAN = COLUMN_SCREEN | COLUMN_TEXT,
	COLUMN_ANYWHERE = COLUMN_HUMAN | COLUMN_DATA,

	COLUMN_BAR = 1 << 3,  /* a percentage that the screen also draws as a bar */
	COLUMN_NAME = 1 << 4, /* names the row: indented by depth, searched, given spare width */
	/* The screen shows either a sheet's shares or its amounts (seconds), and a key switches. */
	COLUMN_SHARE = 1 << 5,
	COLUMN_AMOUNT = 1 << 6,
	/* CSV and JSON write it after an outline's `depth`, whose place scripts rely on. */
	COLUMN_AFTER_DEPTH = 1 << 7,
	COLUMN_HIDDEN = 1 << 8, /* it appears nowhere */
};

struct sheet_column {
	const char *key;   /* in CSV and JSON: "self_percent" */
	const char *title; /* for people: "Self" */
	enum cell_type type;
	unsigned flags;
	unsigned spare; /* on a narrow screen the highest goes first; 0 always stays */
};

struct cell {
	union {
		uint64_t count;
		double number;
		const uint8_t *levels; /* `level_count` heights, oldest first, from 0 to 255 */
	};
	/* In a column of numbers, an unset cell's text says why, to people: "not counted". */
	const char *text;
	uint16_t level_count;
	bool set;
	bool estimate; /* people see "~" before it */
	bool at_least; /* a lower bound: people see ">=" before it */
};

enum row_flag {
	ROW_PARENT = 1 << 0,  /* it has rows under it; sheet_add_row() sets this on the row above */
	ROW_OPEN = 1 << 1,    /* it starts open on the screen */
	ROW_DIM = 1 << 2,     /* ended, idle, offline, within noise */
	ROW_WARNING = 1 << 3, /* something is wrong, and its text says so too */
	ROW_LAST = 1 << 4,    /* sorted after its siblings */
	ROW_INLINED = 1 << 5,
	ROW_HUMAN = 1 << 6, /* left out of CSV and JSON */
};

struct sheet_row {
	uint64_t id;	/* the same in every refresh, and unique in the sheet */
	uint32_t depth; /* rows are in outline order: a parent, then all below it */
	unsigned flags; /* enum row_flag */
	struct narrowing narrowing;
	const char *function, *module; /* the name and path, if the row is about code; or NULL */
	uint8_t site_kind;	       /* enum site_kind */
	struct cell cells[];	       /* one for each column */
};

struct sheet {
	VEC(struct sheet_column) columns;
	VEC(struct sheet_row *) rows;
	VEC(const char *) notes; /* sentences that go under the table */
	const char *empty;	 /* with no rows: why, and what to do */
	int sorted_by;		 /* the column that the rows came sorted by, or -1 */
	struct arena arena;	 /* all the text, rows and levels */
};

/* `columns` may be NULL. More can be added until the first row is. */
struct sheet *sheet_create(const struct sheet_column *columns, size_t count);
void sheet_destroy(struct sheet *sheet); /* takes NULL */
/* Copies its key and title, and returns its index. */
size_t sheet_add_column(struct sheet *sheet, struct sheet_column column);
/* With no cell set. Rows never move in memory. */
struct sheet_row *sheet_add_row(struct sheet *sheet, uint64_t id, uint32_t depth);
/* Text that lasts as long as the sheet. */
const char *sheet_printf(struct sheet *sheet, const char *format, ...) PRINTF(2, 3);
void sheet_note(struct sheet *sheet, const char *format, ...) PRINTF(2, 3);
/* Copies its strings. */
void sheet_set_narrowing(struct sheet *sheet, struct sheet_row *row, struct narrowing narrowing);
/* Gives the row the site's function, module and colour, if that is code. Copies the strings. */
void sheet_set_site(struct sheet *sheet, struct sheet_row *row, const struct site *site);
/* The index of the column with this key, or -1. */
int sheet_find_column(const struct sheet *sheet, const char *key);
/* Hides from people the columns that have no cell, or only empty text. */
void sheet_hide_empty_columns(struct sheet *sheet);
/* Sorts siblings, each with the rows below it. The sort is stable, and unset cells go last. */
void sheet_sort(struct sheet *sheet, size_t column, bool descending);

/* `where` is COLUMN_SCREEN, COLUMN_TEXT or COLUMN_DATA. */
static inline bool column_shows(const struct sheet_column *column, unsigned where)
{
	if (column->flags & COLUMN_HIDDEN)
		return false;
	if (column->type == CELL_TREND)
		return where == COLUMN_SCREEN;
	return !(column->flags & COLUMN_ANYWHERE) || column->flags & where;
}

static inline struct cell cell_count(uint64_t count)
{
	return (struct cell){ .count = count, .set = true };
}

static inline struct cell cell_number(double number)
{
	return (struct cell){ .number = number, .set = true };
}

/* Unset if `whole` is 0. */
static inline struct cell cell_percent(uint64_t part, uint64_t whole)
{
	return whole ? cell_number(100.0 * (double)part / (double)whole) : (struct cell){ 0 };
}

/* The type of a cell that holds a weight in this unit; and how such a weight reads. */
enum cell_type cell_type_of(enum event_unit unit);
struct short_text unit_text(enum event_unit unit, uint64_t weight);

/* Copies the text. */
struct cell cell_text(struct sheet *sheet, const char *text);
/* `full` is the value at full height; 0 takes the greatest. Only a value of 0 gets level 0. */
struct cell cell_trend(struct sheet *sheet, const uint64_t *values, size_t count, uint64_t full);
/* A cell for people, not yet printable: its own text, or one made in `room`. "" if unset. */
const char *cell_format(const struct cell *cell, enum cell_type type, struct short_text *room);

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the answer to a query, in any format. */
#pragma once

#include <stdio.h>

#include "query/tree/tree.h"
#include "query/views/view.h"

/* What the formats of stacks count. */
enum report_weight {
	REPORT_WEIGHT_AUTO, /* samples if they all weigh the same, and otherwise their periods */
	REPORT_WEIGHT_SAMPLES,
	REPORT_WEIGHT_PERIOD,
};

struct report {
	struct query query;
	const struct view *view;     /* NULL is the first */
	const struct format *format; /* NULL is text; in report_save(), the path's extension */
	const char *baseline_file;   /* for report_command(), if the baseline is another profile */
	size_t limit;		     /* of rows; 0 is none */
	enum report_weight weight;
	bool is_gzipped; /* where the format has the choice; set from a path that ends in .gz */
};

struct format {
	const char *name;
	const char *extensions[3]; /* the first is the usual one */
	bool of_stacks;		   /* it holds stacks, whatever the view */
	bool compares;		   /* it is of stacks, and can show a baseline */
	bool binary;
	enum frames frames;				       /* unless others are asked for */
	bool (*write)(FILE *out, const struct report *report); /* false if cancelled */
};

/* The first is text. Ends with a NULL name. */
extern const struct format formats[];

/* Fails with a usage error that lists them. */
const struct format *format_find(const char *name, struct error *err);
/* By its extension, or NULL. */
const struct format *format_of_path(const char *path);

/* The query of a format of stacks: top-down, and grouped by `key` unless the report has groups. */
struct query report_stack_query(const struct report *report, enum key key);

/* How such a format counts the amounts of one tree. */
struct counting {
	const char *unit; /* "samples", "microseconds" */
	uint64_t step;	  /* the weight that counts as 1; or 0, to count samples */
};

struct counting report_counting(const struct report *report, const struct tree *tree);

static inline uint64_t report_count(struct counting counting, struct amount amount)
{
	return counting.step ? (amount.weight + counting.step / 2) / counting.step : amount.samples;
}

/* Fails if it is cancelled, or if `out` does. Text covers every event unless the filter picks one.
 */
bool report_write(FILE *out, const struct report *report, struct error *err);
/* The same to a file, which changes only once the report is whole; or to stdout for NULL or "-". */
bool report_save(const char *path, const struct report *report, struct error *err);
/* The same, for a caller that must not block: it refuses a pipe or a device. */
bool report_replace(const char *path, const struct report *report, struct error *err);
/* The shell command that makes this report from the recording `file`. The caller frees it. */
char *report_command(const struct report *report, const char *file);

/* The few lines that head a text report: target, samples, times, stacks, losses, warnings. */
void report_write_summary(FILE *out, const struct query *query);
/* Those lines, and the hottest `count` functions. */
void report_write_top(FILE *out, const struct query *query, size_t count);

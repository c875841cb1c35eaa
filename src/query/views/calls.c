// SPDX-License-Identifier: GPL-2.0-or-later
/* The Calls view: how long the calls of each timed function took. */
#include "query/views/latency.h"

enum {
	HISTOGRAM_LINES = 16,
	HISTOGRAM_WIDTH = 40,
};

enum {
	CALLS_KEY,
	CALLS_COUNT,
	CALLS_TOTAL,
	CALLS_LEAST,
	CALLS_P50,
	CALLS_P90,
	CALLS_P99,
	CALLS_GREATEST,
	CALLS_UNTIMED,
	CALLS_OPEN,
	CALLS_PROBE_COST,
	CALLS_FUNCTION,
	CALLS_MODULE,
};

static const struct sheet_column columns[] = {
	[CALLS_KEY] = { "function", "", CELL_TEXT, COLUMN_DATA, 0 },
	[CALLS_COUNT] = { "calls", "Calls", CELL_COUNT, 0, 0 },
	[CALLS_TOTAL] = { "total_ns", "Total", CELL_DURATION, 0, 1 },
	[CALLS_LEAST] = { "min_ns", "Min", CELL_DURATION, 0, 5 },
	[CALLS_P50] = { "p50_ns", "Median", CELL_DURATION, 0, 0 },
	[CALLS_P90] = { "p90_ns", "p90", CELL_DURATION, 0, 4 },
	[CALLS_P99] = { "p99_ns", "p99", CELL_DURATION, 0, 0 },
	[CALLS_GREATEST] = { "max_ns", "Longest", CELL_DURATION, 0, 0 },
	[CALLS_UNTIMED] = { "untimed", "Untimed", CELL_COUNT, 0, 2 },
	[CALLS_OPEN] = { "open", "Open", CELL_COUNT, 0, 3 },
	[CALLS_PROBE_COST] = { "probe_cost_ns", "Probe cost", CELL_DURATION, 0, 6 },
	[CALLS_FUNCTION] = { "function", "Function", CELL_TEXT, COLUMN_HUMAN | COLUMN_NAME, 0 },
	[CALLS_MODULE] = { "module", "Module", CELL_TEXT, COLUMN_SCREEN | COLUMN_DATA, 7 },
};

static void calls_add_row(struct sheet *sheet, const struct timed_function *function)
{
	struct sheet_row *row = sheet_add_row(sheet, function->site.function_id, 0);
	struct cell *cells = row->cells;

	sheet_set_site(sheet, row, &function->site);
	sheet_set_narrowing(
		sheet, row,
		(struct narrowing){ .kind = FILTER_IN_CALLS, .value = function->site.function });
	row->flags |= function->calls ? 0 : ROW_DIM;
	cells[CALLS_KEY] = cells[CALLS_FUNCTION] = cell_text(sheet, function->site.function);
	cells[CALLS_MODULE] = cell_text(sheet, function->site.module_name);
	cells[CALLS_COUNT] = cell_count(function->calls);
	cells[CALLS_TOTAL] = function->total;
	cells[CALLS_LEAST] = function->least;
	cells[CALLS_P50] = function->p50;
	cells[CALLS_P90] = function->p90;
	cells[CALLS_P99] = function->p99;
	cells[CALLS_GREATEST] = function->greatest;
	cells[CALLS_UNTIMED] = cell_count(function->untimed);
	cells[CALLS_OPEN] = cell_count(function->open);
	cells[CALLS_PROBE_COST] = (struct cell){ .count = function->probe_cost,
						 .set = function->probe_hits != 0,
						 .estimate = true };
	if (function->problem)
		sheet_note(sheet, "%s %s timed: %s", function->site.function,
			   function->probe_hits ? "is no longer" : "was not", function->problem);
}

static void calls_add_notes(struct sheet *sheet, const struct call_table *table)
{
	uint64_t untimed = 0, open = 0, hits = 0, cost = 0;

	vec_for_each(function, &table->functions) {
		untimed += function->untimed;
		open += function->open;
		hits += function->probe_hits;
		cost += function->probe_cost;
	}
	if (untimed)
		sheet_note(
			sheet,
			"Untimed calls have no duration: they began before the profile, an exception, longjmp or exit ended them, or a probe hit was lost.");
	else
		sheet->columns.at[CALLS_UNTIMED].flags = COLUMN_DATA;
	if (open)
		sheet_note(
			sheet,
			"Open calls had not returned. These durations leave them out, and the longest view lists them.");
	else
		sheet->columns.at[CALLS_OPEN].flags = COLUMN_DATA;
	if (hits)
		sheet_note(sheet, "Each probe hit cost about %s; a duration includes about one.",
			   text_duration(cost / hits).text);
	else
		sheet->columns.at[CALLS_PROBE_COST].flags = COLUMN_DATA;
}

struct sheet *call_table_sheet(const struct call_table *table, const struct query *query)
{
	struct sheet *sheet = sheet_create(columns, ARRAY_SIZE(columns));

	vec_for_each(function, &table->functions)
		calls_add_row(sheet, function);
	calls_add_notes(sheet, table);
	sheet->sorted_by = CALLS_TOTAL;
	if (!(query_events_of_type(query->profile, &event_type_calls)))
		sheet->empty = "No function was timed. Record with --calls FUNCTION.";
	else if (query->filter->terms.count || query->filter->from || query->filter->to)
		sheet->empty = "No timed call is in this selection.";
	else
		sheet->empty = "No timed function has been called.";
	return sheet;
}

/* "200 us", not "200.0 us": the bounds are round. */
static struct short_text calls_bound(uint64_t bound)
{
	struct short_text out = text_duration(bound);
	char *unit = strchr(out.text, ' '), *end = unit;

	if (!unit || !strchr(out.text, '.'))
		return out;
	while (end[-1] == '0')
		end--;
	memmove(end - (end[-1] == '.'), unit, strlen(unit) + 1);
	return out;
}

static void calls_add_histogram(struct sheet *sheet, const struct timed_function *function)
{
	struct call_histogram histogram = call_histogram(function, HISTOGRAM_LINES);
	int count_width = (int)strlen(text_count(histogram.most).text);
	char bar[HISTOGRAM_WIDTH];

	memset(bar, '#', sizeof(bar));
	if (sheet->notes.count)
		sheet_note(sheet, "%s", "");
	sheet_note(sheet, "Calls of %s by duration:", function->site.function);
	for (size_t i = 0; i < histogram.count; i++) {
		uint64_t calls = histogram.calls[i];
		int length = (int)MAX(mul_div(calls, HISTOGRAM_WIDTH, histogram.most), calls != 0);

		sheet_note(sheet, "%8s to %6s  %*s%s%.*s", calls_bound(histogram.bounds[i]).text,
			   calls_bound(histogram.bounds[i + 1]).text, count_width,
			   text_count(calls).text, calls ? "  " : "", length, bar);
	}
}

struct sheet *calls_sheet(const struct query *query)
{
	CLEANUP(call_table_deinit) struct call_table table;

	if (!call_table_build(&table, query))
		return NULL;

	struct sheet *sheet = call_table_sheet(&table, query);

	for (size_t i = 0; i < MIN(table.functions.count, query->most_rows ?: SIZE_MAX); i++)
		if (table.functions.at[i].timed > 1)
			calls_add_histogram(sheet, &table.functions.at[i]);
	return sheet;
}

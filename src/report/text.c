// SPDX-License-Identifier: GPL-2.0-or-later
/* The report for people: a summary, then a table for each event. */
#include "query/frames.h"
#include "query/tree/change.h"
#include "query/views/latency.h"
#include "query/views/summary.h"
#include "report/formats.h"
#include "report/table.h"

#define TREE_LEAST_PERCENT 0.5

static void text_write_selection(FILE *out, const struct query *query,
				 const struct summary *summary)
{
	const struct filter *filter = query->filter;
	const char *lead = "Selected: ";

	if (filter->from || filter->to) {
		fprintf(out, "%s%.3f s to %.3f s", lead, (double)summary->window.from / 1e9,
			(double)summary->window.to / 1e9);
		lead = ", ";
	}
	vec_for_each(term, &filter->terms) {
		AUTO_FREE char *label = text_printable(term->label);

		fprintf(out, "%s%s", lead, label);
		lead = ", ";
	}
	if (filter->fold_libraries) {
		fprintf(out, "%slibrary code folded", lead);
		lead = ", ";
	}
	if (filter->frames > FRAMES_MIXED) {
		fprintf(out, "%s%s frames", lead, filter_frames_name(filter->frames));
		lead = ", ";
	}
	if (*lead == ',')
		fputc('\n', out);
}

static void text_write_run(FILE *out, const struct query *query, const struct summary *summary)
{
	AUTO_FREE char *times = summary_times(summary);

	fprintf(out, "Target:   %s", summary->target);
	if (summary->run_flags & RUN_COMMAND_ENDED && summary->exit_status)
		fprintf(out, ", exit status %u", summary->exit_status);
	fputc('\n', out);
	text_write_selection(out, query, summary);
	fprintf(out, "Time:     %s elapsed%s%s\n", text_duration(summary->elapsed).text,
		*times ? ", " : "", times);
	if (summary->window.from > query->filter->from)
		fprintf(out, "          This leaves out the first %s of the run, which %s.\n",
			text_duration(summary->window.from).text,
			query->profile->evicted_below ? "did not fit --memory or --keep"
						      : "the file does not hold");
	if (summary->mostly_blocked && summary->type->on_cpu)
		fprintf(out,
			"          CPU samples miss the time spent waiting; %s shows where it goes.\n",
			summary->has_waits ? "the event off-cpu" : "--off-cpu");
}

static void text_write_event(FILE *out, const struct summary *summary)
{
	/* A level's older blocks are stored as sums, so their number means nothing. */
	if (summary->type->is_level)
		fprintf(out, "Bytes:    %s of %s", text_size(summary->weight).text,
			summary->event_name);
	else
		fprintf(out, "Samples:  %s of %s", text_count(summary_real_samples(summary)).text,
			summary->event_name);
	if (summary->short_samples)
		fprintf(out, " and %s estimated", text_count(summary->short_samples).text);
	if (*summary->rate)
		fprintf(out, ", %s", summary->rate);
	/* The times of nested calls do not add up. */
	if (!summary->type->on_cpu && !summary->type->is_level &&
	    summary->type != &event_type_calls)
		fprintf(out, ", %s in all", unit_text(summary->type->unit, summary->weight).text);
	if (*summary->backend)
		fprintf(out, " (%s)", summary->backend);
	/* Rounded down: 100.0% means that none is cut. */
	if (summary->complete_percent >= 0)
		fprintf(out, ", stacks %.1f%% complete",
			(int)(summary->complete_percent * 10) / 10.0);
	fprintf(out, ", lost %s\n", text_count(summary->lost_of_event).text);
	for (size_t i = 0; i < summary->warning_count; i++)
		fprintf(out, "%s%s", i ? ", " : "Warning:  ", summary->warnings[i]);
	if (summary->warning_count)
		fputs("; see `sampletop report --view health`\n", out);
	if (*summary->advice)
		fprintf(out, "          %s\n", summary->advice);
}

static bool text_write_summary(FILE *out, const struct query *query, bool with_run)
{
	struct summary summary;

	if (!summary_build(&summary, query))
		return false;
	if (with_run)
		text_write_run(out, query, &summary);
	text_write_event(out, &summary);
	return true;
}

static bool text_write_heading(FILE *out, const struct query *query, bool with_run)
{
	if (!query->baseline)
		return text_write_summary(out, query, with_run);

	struct query baseline = query_baseline(query);

	fputs("Old\n", out);
	if (!text_write_summary(out, &baseline, true))
		return false;
	fputs("\nNew\n", out);
	return text_write_summary(out, query, true);
}

/* Members are columns beside their leader. */
static uint64_t text_events(const struct query *query)
{
	uint64_t events = query_sampled_events(query->profile);

	if (query->filter->event || query->baseline)
		return 0;
	for (uint32_t event = 0; event < EVENTS_MAX; event++)
		if (query_event_row(query->profile, event).flags & EVENT_MEMBER)
			events &= ~((uint64_t)1 << event);
	return events;
}

static bool text_write_headings(FILE *out, const struct query *query, uint64_t events,
				bool with_run)
{
	struct filter filter = *query->filter;
	struct query one = *query;

	one.filter = &filter;
	do {
		if (events)
			filter.event = (uint32_t)__builtin_ctzll(events) + 1;
		if (!text_write_heading(out, &one, with_run))
			return false;
		with_run = false;
	} while ((events &= events - 1));
	return true;
}

/* Timed calls are best told by their durations, unless other keys are asked for. */
static struct sheet *text_build(const struct view *view, const struct query *query)
{
	if (view == &views[0] && query_event_type(query) == &event_type_calls && !query->by.count &&
	    !query->baseline)
		return calls_sheet(query);
	return view->build(query);
}

/* `events` are those to summarise, or 0 for the query's. */
static bool text_write_part(FILE *out, const struct report *report, const struct query *query,
			    uint64_t events, bool with_run)
{
	struct sheet *sheet = text_write_headings(out, query, events, with_run)
				      ? text_build(report->view, query)
				      : NULL;

	if (!sheet)
		return false;
	fputc('\n', out);
	table_write_text(out, sheet, report->limit);
	sheet_destroy(sheet);
	return true;
}

bool text_write(FILE *out, const struct report *report)
{
	struct filter filter = *report->query.filter;
	struct query query = report->query;
	uint64_t events = text_events(&query);

	query.filter = &filter;
	if (report->view->is_tree && query.least_percent == 0)
		query.least_percent = TREE_LEAST_PERCENT;
	if (!report->view->per_event || keys_have(&query.by, KEY_EVENT))
		return text_write_part(out, report, &query, events, true);
	for (bool first = true; first || events; first = false, events &= events - 1) {
		if (events)
			filter.event = (uint32_t)__builtin_ctzll(events) + 1;
		fputs(first ? "" : "\n", out);
		if (!text_write_part(out, report, &query, 0, first))
			return false;
	}
	return true;
}

void report_write_summary(FILE *out, const struct query *query)
{
	text_write_headings(out, query, text_events(query), true);
}

void report_write_top(FILE *out, const struct query *query, size_t count)
{
	struct query plain = {
		.profile = query->profile,
		.filter = query->filter,
		.baseline_profile = query->baseline_profile,
		.baseline = query->baseline,
	};
	struct framed_query framed;

	framed_query_init(&framed, &plain, FRAMES_MIXED);
	text_write_part(out, &(struct report){ .view = &views[0], .limit = count }, &framed.query,
			0, true);
}

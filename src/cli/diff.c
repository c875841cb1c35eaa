// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop diff: what changed between two recordings. */
#include <unistd.h>

#include "base/buffer.h"
#include "cli/report_flags.h"
#include "cli/source_flags.h"
#include "query/calls.h"
#include "query/frames.h"
#include "query/level.h"
#include "query/tree/change.h"
#include "query/views/summary.h"
#include "ui/ui.h"

struct diff {
	struct report_settings settings;
	struct filter_settings filters;
	struct source_map sources;
	bool checks;
	double fail_above;
	struct session *sessions[SIDES];
};

static bool set_fail_above(void *settings, const char *value, struct error *err)
{
	struct diff *diff = settings;

	diff->checks = true;
	return report_flags_parse_percent("--fail-above", value, &diff->fail_above, err);
}

static bool set_drift(void *settings, const char *value, struct error *err)
{
	struct query *query = &((struct diff *)settings)->settings.report.query;

	query->has_drift = true;
	return report_flags_parse_percent("--drift", value, &query->drift_percent, err);
}

static const struct flag flags[] = {
	{ "fail-above", 0, "PERCENT",
	  "exit with 1 if a function, or the whole, is this much slower", set_fail_above },
	{ "drift", 0, "PERCENT", "how much a busier machine may slow everything alike (15)",
	  set_drift },
};

static const struct flag_set check_flags = FLAG_SET("Check", flags);

/* The label that grew most for its size, beyond noise. The root stands for the whole. */
static const struct tree_label *diff_find_worst(const struct tree *tree, double *worst)
{
	const struct tree_label *found = NULL;

	vec_for_each(label, &tree->labels) {
		struct change own = label->role == LABEL_ROOT ? change_of(tree, label->total)
							      : change_of_self(tree, label);
		struct change calls = change_of_calls(tree, label);
		double percent = MAX(own.is_real ? change_percent(tree, &own) : 0,
				     calls.is_real ? change_percent(tree, &calls) : 0);

		if (label->role != LABEL_TRUNCATED && percent > 0 &&
		    (found ? percent > *worst : percent >= *worst)) {
			*worst = percent;
			found = label;
		}
	}
	return found;
}

static void diff_warn_of_drift(const struct diff *diff, const struct tree *tree)
{
	struct change all = change_of(tree, tree->nodes.at[0].total);
	double percent = change_percent(tree, &all);

	if (percent > diff->fail_above && percent <= tree->drift_percent &&
	    tree->type->unit != UNIT_BYTES)
		error_warn(
			"the whole grew by %.1f%%, which passes, since a busier machine could do that; on a steady one, add --drift %g",
			percent, diff->fail_above);
}

/* That nothing is live is an answer too, as long as allocations were seen. */
static bool diff_has_samples(const struct tree *tree, const struct query *query, enum side side)
{
	struct query allocated = side == SIDE_NOW ? *query : query_baseline(query);
	struct filter filter = *allocated.filter;
	struct summary summary;

	if (!tree->type->is_level || tree->nodes.at[0].total[side].samples)
		return tree->nodes.at[0].total[side].samples;
	filter.from = 0;
	allocated.filter = &filter;
	return query_choose_event(allocated.profile, event_type_alloc.name, &filter,
				  &(struct error){ 0 }) &&
	       summary_build(&summary, &allocated) && summary.samples;
}

static bool diff_check(const struct diff *diff, const struct query *query, struct error *err)
{
	struct tree *tree = tree_build(query, TREE_RANKING);
	const struct amount *all = tree->nodes.at[0].total;
	double percent = diff->fail_above;
	const struct tree_label *worst = diff_find_worst(tree, &percent);
	bool has_new = diff_has_samples(tree, query, SIDE_NOW), ok = false;

	if (tree->too_large) {
		error_set(err, "--fail-above needs more memory; raise --memory, or add --time");
	} else if (!has_new || !diff_has_samples(tree, query, SIDE_BASELINE)) {
		error_set(err, "--fail-above has nothing to compare: %s has no selected samples",
			  diff->sessions[has_new ? SIDE_BASELINE : SIDE_NOW]->path);
	} else if (tree->type->is_level && !all[SIDE_BASELINE].weight &&
		   change_of(tree, all).is_real) {
		error_set(err, "the whole grew from nothing to %s",
			  text_size(all[SIDE_NOW].weight).text);
	} else if (worst) {
		error_set(err, "%.200s grew by %.1f%%, which is more than --fail-above %g",
			  worst->role == LABEL_ROOT ? "the whole" : worst->name, percent,
			  diff->fail_above);
	} else {
		diff_warn_of_drift(diff, tree);
		ok = true;
	}
	tree_destroy(tree);
	return ok;
}

static bool diff_wants_screen(const struct diff *diff)
{
	const struct report_settings *settings = &diff->settings;
	const struct report *report = &settings->report;

	return isatty(STDOUT_FILENO) && !settings->stdio && !settings->output && !diff->checks &&
	       !report->format && !report->view && !report->limit && !report->query.by.count &&
	       !report->query.has_drift;
}

static void diff_move_to_peak(const struct profile *profile, struct filter *filter)
{
	uint64_t time, level;

	if (level_peak(&(struct query){ .profile = profile, .filter = filter }, &time, &level))
		filter->to = time + 1;
}

/* Someone who recorded with --alloc or --calls may take the comparison to cover that. */
static void diff_warn_of_other_events(const struct query *query)
{
	uint64_t events = query_sampled_events(query->profile) & ~query_event_bits(query);
	struct buffer others = { 0 };

	for (; events; events &= events - 1) {
		struct event_row row =
			query_event_row(query->profile, (uint32_t)__builtin_ctzll(events));
		const struct event_type *type = event_type_of(row.flags);

		if (type->name && query_events_of_type(query->baseline_profile, type))
			buffer_printf(&others, "%s%s", others.count ? " or " : "", type->name);
	}
	if (others.count)
		error_warn("this compares %s alone; --event chooses %s",
			   query_event_name(query->profile, query_event(query)),
			   buffer_text(&others));
	vec_free(&others);
}

static bool diff_show(struct diff *diff, bool on_screen, struct error *err)
{
	const struct profile *old = &diff->sessions[SIDE_BASELINE]->profile;
	struct report report = diff->settings.report;
	struct query *query = &report.query;

	query->profile = &diff->sessions[SIDE_NOW]->profile;
	query->filter = &diff->filters.filter;
	if (!filter_flags_finish(&diff->filters, query->profile, err))
		return false;

	struct filter baseline = diff->filters.filter;

	if (!query_match_event(query, old, &baseline, err))
		return error_set(err, "cannot compare with %s: %s; record both in the same way",
				 diff->sessions[SIDE_BASELINE]->path, err->message);
	if (!calls_check_filter(old, &baseline, err))
		return error_set(err, "cannot compare with %s: %s",
				 diff->sessions[SIDE_BASELINE]->path, err->message);
	if (diff->filters.at_peak)
		diff_move_to_peak(old, &baseline);
	if (on_screen)
		return ui_run(diff->sessions[SIDE_NOW],
			      &(struct ui_options){ .filter = query->filter,
						    .baseline = diff->sessions[SIDE_BASELINE],
						    .sources = &diff->sources },
			      err);
	query->baseline_profile = old;
	query->baseline = &baseline;
	if (!query->filter->event)
		diff_warn_of_other_events(query);

	struct framed_query checked;

	framed_query_init(&checked, query, (report.format ?: formats)->frames);
	return report_save(diff->settings.output, &report, err) &&
	       (!diff->checks || diff_check(diff, &checked.query, err));
}

static bool diff_compare(struct diff *diff, struct args *args, struct error *err)
{
	if (!args_parse(args, (void *[]){ diff, &diff->settings, &diff->filters, &diff->sources },
			err))
		return false;
	if (args->words.count != 2)
		return error_usage(err, "diff needs two recordings: sampletop diff OLD NEW");
	if (!strcmp(args->words.at[0], "-") && !strcmp(args->words.at[1], "-"))
		return error_usage(err, "only one of the recordings can come from stdin");

	bool on_screen = diff_wants_screen(diff);

	report_flags_take_event(&diff->settings, &diff->filters);
	diff->settings.on_screen = on_screen;
	diff->settings.needs_only_window = !on_screen;
	diff->settings.compares_files = true;
	if (!report_flags_finish(&diff->settings, err) ||
	    !report_flags_check_comparison(&diff->settings, err) ||
	    (on_screen && !ui_check_terminal(err)))
		return false;
	for (size_t i = 0; i < 2; i++) {
		struct session **session = &diff->sessions[i ? SIDE_NOW : SIDE_BASELINE];

		*session = report_flags_load(&diff->settings, &diff->filters.filter,
					     args->words.at[i], err);
		if (!*session)
			return false;
	}
	return diff_show(diff, on_screen, err);
}

static int diff_run(struct args *args)
{
	struct diff diff = { 0 };
	struct error err = { 0 };
	bool ok = diff_compare(&diff, args, &err);

	for (enum side side = 0; side < SIDES; side++)
		session_destroy(diff.sessions[side]);
	report_flags_deinit(&diff.settings);
	filter_flags_deinit(&diff.filters);
	source_map_deinit(&diff.sources);
	return ok ? 0 : error_print(&err);
}

static const struct command command = {
	.name = "diff",
	.rank = 60,
	.usage = "OLD NEW [FLAG...]",
	.summary = "show what became slower or faster between two recordings",
	.sets = { &check_flags, &report_flags, &filter_flags, &source_flags },
	.most_words = 2,
	.run = diff_run,
};
COMMAND(command);

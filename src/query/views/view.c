// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/view.h"

#include "base/buffer.h"
#include "query/health/health.h"
#include "query/views/latency.h"
#include "query/views/readings.h"
#include "query/timeline/timeline.h"
#include "query/tree/tables.h"

static struct sheet *view_functions(const struct query *query)
{
	struct tree *tree = tree_build(query, TREE_RANKING);
	struct sheet *sheet = tree ? ranking_sheet_above(tree, query->least_percent) : NULL;

	tree_destroy(tree);
	return sheet;
}

static struct sheet *view_outline(const struct query *query, unsigned flags)
{
	struct tree *tree = tree_build(query, flags);
	struct sheet *sheet = tree ? tree_sheet(tree, query->opened, query->least_percent) : NULL;

	tree_destroy(tree);
	return sheet;
}

static struct sheet *view_tree(const struct query *query)
{
	return view_outline(query, 0);
}

static struct sheet *view_callers(const struct query *query)
{
	struct query upward = *query;

	upward.bottom_up = true;
	return view_outline(&upward, TREE_FROM_FOCUS);
}

const struct view views[] = {
	{ .name = "functions", .build = view_functions, .per_event = true },
	{ .name = "tree", .build = view_tree, .per_event = true, .is_tree = true },
	{ .name = "callers", .build = view_callers, .per_event = true, .is_tree = true },
	{ .name = "longest", .build = longest_sheet, .of_intervals = true },
	{ .name = "calls", .build = calls_sheet, .of_intervals = true },
	{ .name = "wakers", .build = wakers_sheet, .of_intervals = true, .is_tree = true },
	{ .name = "processes", .build = processes_sheet },
	{ .name = "process-tree", .build = process_tree_sheet },
	{ .name = "cpus", .build = cpus_sheet },
	{ .name = "vms", .build = vms_sheet },
	{ .name = "counters", .build = counters_sheet },
	{ .name = "health", .build = health_sheet },
	{ .name = "memory", .build = memory_sheet },
	{ .name = "timeline", .build = timeline_sheet },
	{ 0 },
};

const struct view *view_find(const char *name, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(name);
	const char *wanted = text_trim(copy);
	struct buffer known = { 0 };

	for (const struct view *view = views; view->name; view++)
		if (!strcasecmp(view->name, wanted))
			return view;
	for (const struct view *view = views; view->name; view++)
		buffer_printf(&known, "%s%s", known.count ? ", " : "", view->name);
	error_usage(err, "there is no view '%s'; the views are %s", wanted, buffer_text(&known));
	vec_free(&known);
	return NULL;
}

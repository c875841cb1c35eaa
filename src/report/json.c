// SPDX-License-Identifier: GPL-2.0-or-later
/* One object: the summary, and the view's rows. sampletop-report(1) describes it. */
#include "query/views/summary.h"
#include "report/formats.h"
#include "report/table.h"

enum {
	JSON_VERSION = 1
};

static json_t *json_if(bool known, json_t *value)
{
	if (known)
		return value;
	json_decref(value);
	return json_null();
}

static bool json_add_summary(json_t *object, const struct query *query)
{
	json_t *warnings;
	struct summary s;

	if (!summary_build(&s, query))
		return false;
	json_object_set_new(object, "target", json_string(s.target));
	json_object_set_new(object, "backend", json_string(s.backend));
	json_object_set_new(object, "event", json_string(s.event_name));
	json_object_set_new(object, "unit", json_string(event_unit_name(s.type->unit)));
	json_object_set_new(object, "from_ns", table_json_count(s.window.from));
	json_object_set_new(object, "elapsed_ns", table_json_count(s.elapsed));
	json_object_set_new(object, "user_ns", json_if(s.has_times, table_json_count(s.user)));
	json_object_set_new(object, "kernel_ns", json_if(s.has_times, table_json_count(s.kernel)));
	json_object_set_new(object, "kernel_sampled", json_boolean(!(s.run_flags & RUN_NO_KERNEL)));
	json_object_set_new(object, "mostly_blocked", json_boolean(s.mostly_blocked));
	json_object_set_new(object, "samples", table_json_count(s.samples));
	json_object_set_new(object, "weight", table_json_count(s.weight));
	json_object_set_new(object, "complete_stacks",
			    table_json_count(s.ends[STACK_END_COMPLETE]));
	json_object_set_new(object, "cut_stacks", table_json_count(s.cut));
	json_object_set_new(object, "lost_samples", table_json_count(s.lost_of_event));
	json_object_set_new(object, "short_task_samples", table_json_count(s.short_samples));
	json_object_set_new(object, "warnings", warnings = json_array());
	for (size_t i = 0; i < s.warning_count; i++)
		json_array_append_new(warnings, json_string(s.warnings[i]));
	return true;
}

static bool json_add_baseline(json_t *object, const struct query *query)
{
	struct query baseline = query_baseline(query);
	json_t *old = json_object();

	json_object_set_new(object, "old", old);
	return json_add_summary(old, &baseline);
}

bool json_write(FILE *out, const struct report *report)
{
	const struct query *query = &report->query;
	json_t *object = json_pack("{si ss}", "version", JSON_VERSION, "view", report->view->name);
	bool ok = json_add_summary(object, query) &&
		  (!query->baseline || json_add_baseline(object, query));
	struct sheet *sheet = ok ? report->view->build(query) : NULL;

	if (!sheet) {
		json_decref(object);
		return false;
	}
	table_write_json_rows(out, object, sheet, report->limit);
	sheet_destroy(sheet);
	return true;
}

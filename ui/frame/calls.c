// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/frame/calls.h"

#include "query/calls.h"
#include "ui/frame/view.h"

void calls_switch_timing(struct ui_state *ui)
{
	const struct cursor *cursor = &ui->cursor;

	if (ui->session->state != SESSION_LIVE) {
		ui_state_say(
			ui, STYLE_PLAIN,
			"Only a live run can start to time calls. Record with --calls FUNCTION.");
		return;
	}
	if (!cursor->function || !cursor->module) {
		ui_state_say(ui, STYLE_PLAIN, "Select a function first.");
		return;
	}
	if (*cursor->module == '[') {
		ui_state_say(ui, STYLE_PLAIN,
			     "Only native functions of programs and libraries can be timed.");
		return;
	}

	AUTO_FREE char *name =
		mem_printf("%s:%s", site_module_name(cursor->module), cursor->function);

	ui->has_asked_for_calls = true;
	session_time_calls(ui->session, name);
	ui_state_say(ui, STYLE_PLAIN,
		     "Asked to start or stop timing %.200s. View 0 lists its calls.",
		     cursor->function);
}

void calls_say_notice(struct ui_state *ui)
{
	const struct profile *profile = &ui->session->profile;
	bool is_wanted =
		ui->session->state == SESSION_LIVE && (ui->has_calls || ui->has_asked_for_calls);

	vec_for_each(segment, &profile->segments) {
		vec_for_each(notice, &(*segment)->rows.notices) {
			uint64_t place = (uint64_t)(*segment)->number << 32 |
					 (uint64_t)(notice - (*segment)->rows.notices.at + 1);

			if (is_wanted && place > ui->last_notice)
				ui_state_say(ui, STYLE_WARNING, "%s",
					     segment_text(*segment, notice->text));
			ui->last_notice = MAX(ui->last_notice, place);
		}
	}
}

/* The function under the cursor if it is timed, or else the only one that is. */
static const char *choose_function(const struct call_table *table, const char *pointed)
{
	vec_for_each(function, &table->functions)
		if (pointed && !strcmp(function->site.function, pointed))
			return pointed;
	return table->functions.count == 1 ? table->functions.at->site.function : NULL;
}

static bool narrow_to_slow(struct ui_state *ui)
{
	struct query all = { .profile = &ui->session->profile, .filter = &(struct filter){ 0 } };
	CLEANUP(call_table_deinit) struct call_table table;

	call_table_build(&table, &all);

	const char *function = choose_function(&table, ui->cursor.function);

	if (!function) {
		ui_state_say(
			ui, STYLE_PLAIN, "%s",
			table.functions.count
				? "Select a timed function first. View 0 lists them."
				: "No calls are timed. Use --calls FUNCTION, or T in a live run.");
		return false;
	}

	AUTO_FREE char *value = mem_printf("%s:p99", function);

	ui_state_search(ui, "");
	ui_state_narrow(ui, &(struct narrowing){ .kind = FILTER_IN_CALLS, .value = value });
	ui->filter.event = query_has_wall(all.profile) ? EVENT_WALL + 1 : 1;
	ui->cursor.picked = false;
	return true;
}

void calls_select_slow(struct ui_state *ui, bool against_fast)
{
	if (!filter_has(&ui->filter, FILTER_IN_CALLS) && !narrow_to_slow(ui))
		return;
	if (!(ui->shown->scope & (SCOPE_TREE | SCOPE_FLAME)))
		ui->wanted = &functions_view;
	ui_state_set_fast_baseline(ui, against_fast && !ui->against_fast);
	ui_state_say(
		ui, STYLE_PLAIN, "%s",
		ui->against_fast
			? "New is the slow calls, and Old is as many of the others."
			: "This is what happened in the slowest 1% of the calls. C compares them with the rest.");
}
